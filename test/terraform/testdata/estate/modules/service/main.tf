variable "vpc" {}
resource "aws_security_group" "this" {
  name   = "api"
  vpc_id = var.vpc
}
resource "aws_iam_user" "this" { name = "api" }
