package ship_test

import (
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/tools"
)

func TestTheSystemdUnits(t *testing.T) {
	verify := func(edit string) string {
		return shell(t, `cp -r deploy/systemd/. $UNITS; cd $UNITS
			sed -i "s,/usr/local/bin/statekeep,$BINARY,; $EDIT" *.service *.socket */*.conf
			systemd-analyze verify --recursive-errors=no ./*.service ./*.socket ./*.timer 2>&1 || echo failed`,
			"UNITS="+t.TempDir(), "BINARY="+pulumitest.Statekeep, "EDIT="+edit)
	}
	require.Empty(t, verify(""))
	require.Contains(t, verify("s/^Nice=/Nise=/"), "Nise", "the jobs read their shared settings")
	require.Contains(t, verify("s/^ListenStream=/ListenStreem=/"), "ListenStreem", "the socket is checked too")

	unit := func(name string) string { return read(t, checkout, "deploy/systemd", name) }
	require.Contains(t, unit("statekeep.service"), "\nRequires=statekeep.socket\n")
	require.Contains(t, unit("statekeep.service"), "\nEnvironment=STATEKEEP_NO_INIT=true\n")
	addresses := regexp.MustCompile(`(?m)^ListenStream=(.+)$`).FindAllStringSubmatch(unit("statekeep.socket"), -1)
	require.Len(t, addresses, 1, "the server takes exactly one socket")
	require.Contains(t, unit("statekeep.env"), "\nSTATEKEEP_LISTEN="+addresses[0][1]+"\n", "`health` asks there")
}

func TestTheServerTakesSystemdsSocket(t *testing.T) {
	address := servertest.FreeAddress(t)
	activator := &binarytest.Program{T: t, Path: "systemd-socket-activate", Dir: t.TempDir()}
	activator.Start("--listen="+address, pulumitest.Statekeep, "serve", "--data="+t.TempDir(),
		"--listen="+servertest.FreeAddress(t))
	await(t, "http://"+address+"/readyz")
}

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

// No engine runs the file here. Compose resolves it, and its services then run as processes, with their addresses moved
// to loopback.
func TestTheComposeFile(t *testing.T) {
	compose := &binarytest.Program{T: t, Path: tools.Compose.Require(t), Dir: filepath.Join(checkout, "deploy/compose"),
		Env: []string{"HOME=" + t.TempDir()}}
	require.Contains(t, compose.Fail("--env-file=/dev/null", "config"), "set it in .env")
	compose.Env = append(compose.Env, "POSTGRES_PASSWORD=one")
	services := pulumitest.Decode[struct {
		Services map[string]struct {
			Command     []string
			Environment map[string]string
		}
	}](t, compose.Run("--profile=jobs", "config", "--format=json")).Services

	address, database := servertest.FreeAddress(t), storetest.Postgres(t)
	moved := strings.NewReplacer("postgres://statekeep@postgres/statekeep?sslmode=disable", database.Database,
		"file:///run/secrets/key", database.Key,
		"/var/lib/statekeep", t.TempDir(), "/var/backups/statekeep", t.TempDir())
	start := func(name string, more ...string) *binarytest.Process {
		program := &binarytest.Program{
			T: t, Path: pulumitest.Statekeep, Dir: t.TempDir(), Env: []string{"STATEKEEP_LISTEN=" + address},
		}
		for variable, value := range services[name].Environment {
			program.Env = append(program.Env, variable+"="+moved.Replace(value))
		}
		args := slices.Concat(services[name].Command, more)
		for i, arg := range args {
			args[i] = moved.Replace(arg)
		}
		return program.Start(args...)
	}
	require.Contains(t, start("statekeep", "serve").Fails(), "statekeep init")
	start("init").Succeeds()
	start("statekeep", "serve")
	await(t, "http://"+address+"/readyz")
	token := start("statekeep", "admin-token").Succeeds()
	logInAndDeploy(t, "http://"+address, "export PULUMI_ACCESS_TOKEN="+token+"pulumi login http://"+address)
	require.Eventually(t, func() bool {
		return start("statekeep", "doctor").Wait() == nil
	}, 2*time.Minute, time.Second, "the server backs up and drills")
	start("gc").Succeeds()
}

func TestTheKubernetesManifests(t *testing.T) {
	folder, etcd, peer, address := t.TempDir(), "http://"+servertest.FreeAddress(t),
		"http://"+servertest.FreeAddress(t), servertest.FreeAddress(t)
	cert, key := servertest.WriteCertificate(t, folder, "kubernetes")
	write(t, filepath.Join(folder, "tokens.csv"), "token,admin,1,system:masters\n", 0o600)
	program := func(tool tools.Tool) *binarytest.Program {
		return &binarytest.Program{T: t, Path: tool.Require(t), Dir: folder, Env: []string{"HOME=" + folder}}
	}
	program(tools.Etcd).Start("--listen-client-urls="+etcd, "--advertise-client-urls="+etcd, "--listen-peer-urls="+peer,
		"--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	program(tools.KubeAPIServer).Start("--etcd-servers="+etcd, "--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1", "--secure-port="+portOf(address),
		"--endpoint-reconciler-type=none", "--tls-cert-file="+cert, "--tls-private-key-file="+key,
		"--token-auth-file=tokens.csv",
		"--service-account-issuer=https://"+address, "--service-account-key-file="+cert,
		"--service-account-signing-key-file="+key)
	kubectl := func(args ...string) *binarytest.Process {
		return program(tools.Kubectl).
			Start(append(args, "--server=https://"+address, "--certificate-authority="+cert, "--token=token")...)
	}
	require.Eventually(t, func() bool {
		return kubectl("get", "--raw=/readyz").Wait() == nil
	}, 2*time.Minute, time.Second)

	// Pod security only warns of a workload's template.
	apply := func(manifests string) *binarytest.Process {
		return kubectl("apply", "--kustomize="+manifests, "--validate=strict", "--warnings-as-errors")
	}
	applied := apply(filepath.Join(checkout, "deploy/kubernetes")).Succeeds()
	require.Equal(t, 2, strings.Count(applied, "cronjob"), applied)
	require.Empty(t, kubectl("get", "jobs", "--namespace=statekeep", "--output=name").Succeeds())
	require.Equal(t, `["init"]`, kubectl("create", "job", "init", "--from=cronjob/statekeep-init",
		"--namespace=statekeep", "--output=jsonpath={..args}").Succeeds())
	require.Regexp(t, `^2 statekeep-\w+$`, kubectl("get", "deployment/statekeep", "--namespace=statekeep",
		"--output=jsonpath={.spec.replicas} {..configMapRef.name}").Succeeds())
	require.Regexp(t, `^registry\S+ statekeep-\w+ \["gc"\]$`,
		kubectl("get", "cronjob/statekeep-gc", "--namespace=statekeep",
			"--output=jsonpath={..image} {..configMapRef.name} {..args}").Succeeds())

	spoiled := t.TempDir()
	shell(t, "cp deploy/kubernetes/* $TO; sed -i /runAsNonRoot/d $TO/job-patch.yaml", "TO="+spoiled)
	require.Contains(t, apply(spoiled).Fails(), "runAsNonRoot")
}
