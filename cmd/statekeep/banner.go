package main

import (
	"strings"
	"text/template"
)

// banner is what serve tells a person who is about to log in.
type banner struct {
	URL string
	// Token is set only on the start that made it.
	Token        string
	FromVariable bool
}

// Domain returns the URL's host and port.
func (b banner) Domain() string {
	_, rest, _ := strings.Cut(b.URL, "://")
	domain, _, _ := strings.Cut(rest, "/")
	return domain
}

var bannerText = template.Must(template.New("").Parse(`
{{- $token := or .Token "<your token>"}}
{{- if .FromVariable}}{{$token = "\"$STATEKEEP_ADMIN_TOKEN\""}}{{end}}
Statekeep is ready at {{.URL}}
{{- if .Token}}
The admin's token is in the lines below, and is shown only this once.
{{- else if not .FromVariable}}
If the admin's token is lost, "statekeep admin-token" makes another.
{{- end}}
Statekeep's own commands, such as "statekeep history", use Pulumi's login, or STATEKEEP_URL and STATEKEEP_TOKEN.

Pulumi:

  export PULUMI_ACCESS_TOKEN={{$token}}
  pulumi login {{.URL}}
  # Makes large updates several times as fast:
  export PULUMI_JOURNALING_BATCH_PERIOD=5

  # For login through the browser, and links to the console after each update:
  export PULUMI_CONSOLE_DOMAIN={{.Domain}}

Terraform and OpenTofu, with your own PROJECT and STACK:

  export TF_HTTP_PASSWORD={{$token}}

  terraform {
    backend "http" {
      address        = "{{.URL}}/tf/organization/PROJECT/STACK"
      lock_address   = "{{.URL}}/tf/organization/PROJECT/STACK"
      unlock_address = "{{.URL}}/tf/organization/PROJECT/STACK"
      username       = "admin"
    }
  }

`))
