package client

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Login is a server and a token for it.
type Login struct {
	URL   string
	Token string
	// Source says where the URL came from, for messages.
	Source string
}

// pulumiCredentials is the part of the CLI's credentials.json that we read.
type pulumiCredentials struct {
	Current  string            `json:"current"`
	Tokens   map[string]string `json:"accessTokens"`
	Accounts map[string]struct {
		Token string `json:"accessToken"`
	} `json:"accounts"`
	// Envelope is not 0 in a file that is encrypted under a key in the system's store. Such a file has nothing else.
	Envelope int `json:"$pulumiSecureStore"`
}

// FindLogin looks in STATEKEEP_URL and STATEKEEP_TOKEN, then in Pulumi's variables, then in Pulumi's current login.
// A token of Pulumi's is used only for the server that Pulumi would send it to.
func FindLogin(getenv func(string) string) (Login, error) {
	login := Login{
		URL:    getenv("STATEKEEP_URL"),
		Token:  strings.TrimSpace(getenv("STATEKEEP_TOKEN")),
		Source: "STATEKEEP_URL",
	}
	if login.URL != "" && login.Token != "" {
		return login, nil
	}
	saved, err := readPulumiCredentials(getenv)
	if err != nil {
		return Login{}, err
	}
	pulumi := Login{URL: getenv("PULUMI_BACKEND_URL"), Source: "PULUMI_BACKEND_URL"}
	if pulumi.URL == "" {
		pulumi = Login{URL: saved.Current, Source: "Pulumi's current login"}
	}
	if login.URL == "" {
		login.URL = pulumi.URL
		login.Source = pulumi.Source
	}
	if login.URL == "" && saved.Envelope != 0 {
		return Login{}, errEncryptedLogin(getenv, "STATEKEEP_URL and STATEKEEP_TOKEN")
	}
	if login.URL == "" {
		return Login{}, fmt.Errorf(
			"no server is set, nor in %s: run `pulumi login`, or set STATEKEEP_URL and STATEKEEP_TOKEN",
			credentialsPath(getenv))
	}
	address := strings.TrimRight(login.URL, "/")
	if address == strings.TrimRight(pulumi.URL, "/") {
		login.Token = cmp.Or(login.Token, strings.TrimSpace(getenv("PULUMI_ACCESS_TOKEN")))
	}
	login.Token = cmp.Or(login.Token, saved.tokenFor(address))
	if login.Token == "" && saved.Envelope != 0 {
		return Login{}, errEncryptedLogin(getenv, "STATEKEEP_TOKEN")
	}
	return login, nil
}

func errEncryptedLogin(getenv func(string) string, variables string) error {
	return fmt.Errorf("only Pulumi can read its login in %s, which is encrypted: set %s",
		credentialsPath(getenv), variables)
}

// PulumiToken returns the token that the Pulumi CLI would send after a login at url.
func PulumiToken(getenv func(string) string, url string) (string, error) {
	if token := strings.TrimSpace(getenv("PULUMI_ACCESS_TOKEN")); token != "" {
		return token, nil
	}
	saved, err := readPulumiCredentials(getenv)
	if err != nil {
		return "", err
	}
	if saved.Envelope != 0 {
		return "", errEncryptedLogin(getenv, "PULUMI_ACCESS_TOKEN")
	}
	token := saved.tokenFor(url)
	if token == "" {
		return "", fmt.Errorf("there is no token for %s: set PULUMI_ACCESS_TOKEN, or run `pulumi login` there",
			withoutCredentials(url))
	}
	return token, nil
}

// tokenFor also finds a login that was made with a slash at the end of url.
func (c pulumiCredentials) tokenFor(url string) string {
	return cmp.Or(c.Accounts[url].Token, c.Tokens[url], c.Accounts[url+"/"].Token, c.Tokens[url+"/"])
}

func credentialsPath(getenv func(string) string) string {
	defaultHome := filepath.Join(getenv("HOME"), ".pulumi")
	folder := cmp.Or(getenv("PULUMI_CREDENTIALS_PATH"), getenv("PULUMI_HOME"), defaultHome)
	return filepath.Join(folder, "credentials.json")
}

func readPulumiCredentials(getenv func(string) string) (pulumiCredentials, error) {
	const unreadable = "cannot read Pulumi's login from %s (%w): set STATEKEEP_URL and STATEKEEP_TOKEN"
	var saved pulumiCredentials
	path := credentialsPath(getenv)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return saved, nil
	}
	if err != nil {
		return saved, fmt.Errorf(unreadable, path, err)
	}
	if err := json.Unmarshal(text, &saved); err != nil {
		return saved, fmt.Errorf(unreadable, path, err)
	}
	return saved, nil
}
