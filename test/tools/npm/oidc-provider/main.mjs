// Runs oidc-provider on loopback with one client and some people, and otherwise at its defaults.
// Arguments: the port, the client's registration as JSON, and each person's claims by login as JSON.
import Provider from 'oidc-provider';

const [port, client, people] = process.argv.slice(2).map((text) => JSON.parse(text));

new Provider(`http://127.0.0.1:${port}`, {
  clients: [client],
  claims: { email: ['email', 'email_verified'], profile: ['groups'] },
  findAccount: (_, id) => ({ accountId: id, claims: () => ({ sub: id, ...people[id] }) }),
}).listen(port, '127.0.0.1');
