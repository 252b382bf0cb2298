# A small estate, for moto. All values are fake.
variable "endpoint" {}
variable "region" { default = "us-east-1" }
variable "rev" { default = "1" } # rotates every secret

provider "aws" {
  region                      = var.region
  access_key                  = "testkey"
  secret_key                  = "testsecret"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_region_validation      = true
  max_retries                 = 1
  endpoints {
    ec2 = var.endpoint
    iam = var.endpoint
    ssm = var.endpoint
    sts = var.endpoint
  }
}

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
  tags       = { Team = "payments-${var.rev}" }
}
resource "aws_ssm_parameter" "team" {
  name  = "/team"
  type  = "String"
  value = "payments-${var.rev}"
}
resource "random_password" "db" {
  length      = 20
  min_special = 4
  keepers     = { rev = var.rev }
}
resource "random_password" "tenant" {
  count  = 12
  length = 16
}
resource "random_id" "cookie" {
  byte_length = 24
  keepers     = { rev = var.rev }
}
resource "aws_ssm_parameter" "cookie" {
  name  = "/cookie"
  type  = "SecureString"
  value = random_id.cookie.hex
}
resource "aws_launch_template" "app" {
  name      = "app"
  user_data = base64encode("#!/bin/sh\nexport COOKIE=${random_id.cookie.hex}\n")
}
resource "terraform_data" "bootstrap" {
  input = { url = "redis://:${urlencode(random_password.db.result)}@cache", values = yamlencode({ k = random_password.db.result }) }
}
output "vpc" { value = aws_vpc.main.id }
