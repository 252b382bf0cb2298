package tfstate

// sensitiveAttributes has those that providers call sensitive, and whose names do not give them away. Older clients,
// such as Terraform 1.5, do not mark them in the state.
var sensitiveAttributes = map[string][]string{
	remoteStateType: {"outputs", "defaults"},
	"tfe_outputs":   {"values"},

	"random_bytes":         {"base64", "hex"},
	"random_password":      {"result", "bcrypt_hash"},
	"local_file":           {"sensitive_content"},
	"local_sensitive_file": {"content", "content_base64"},
	"sops_external":        {"data", "raw"},
	"sops_file":            {"data", "raw"},

	"aws_api_gateway_api_key":                     {"value"},
	"aws_appconfig_hosted_configuration_version":  {"content"},
	"aws_appsync_api_key":                         {"key"},
	"aws_elasticache_user":                        {"passwords", "authentication_mode"},
	"aws_glue_connection":                         {"connection_properties"},
	"aws_grafana_workspace_api_key":               {"key"},
	"aws_grafana_workspace_service_account_token": {"key"},
	"aws_iam_access_key":                          {"ses_smtp_password_v4"},
	"aws_kms_ciphertext":                          {"plaintext"},
	"aws_kms_external_key":                        {"key_material_base64"},
	"aws_kms_replica_external_key":                {"key_material_base64"},
	"aws_kms_secrets":                             {"plaintext"},
	"aws_memorydb_user":                           {"authentication_mode"},
	"aws_mwaa_environment":                        {"airflow_configuration_options"},
	"aws_secretsmanager_secret_version":           {"secret_string", "secret_binary"},
	"aws_sns_platform_application":                {"platform_credential", "platform_principal"},
	"aws_ssm_parameter":                           {"value"},
	"aws_ssm_parameters_by_path":                  {"values"},
	"aws_transfer_server":                         {"host_key"},
	"aws_vpn_connection":                          {"customer_gateway_configuration"},

	"azuread_application_password":       {"value"},
	"azuread_service_principal_password": {"value"},
	"azurerm_application_insights":       {"instrumentation_key"},
	"azurerm_cosmosdb_account": {
		"primary_key", "secondary_key", "primary_readonly_key", "secondary_readonly_key", "connection_strings",
	},
	"azurerm_key_vault_secret":   {"value"},
	"azurerm_kubernetes_cluster": {"kube_config", "kube_config_raw", "kube_admin_config", "kube_admin_config_raw"},

	"google_kms_secret":                           {"plaintext"},
	"google_secret_manager_secret_version":        {"secret_data"},
	"google_secret_manager_secret_version_access": {"secret_data"},

	"github_actions_environment_secret":  {"plaintext_value"},
	"github_actions_organization_secret": {"plaintext_value"},
	"github_actions_secret":              {"plaintext_value"},
	"helm_release":                       {"set_sensitive"},
	"kubernetes_secret":                  {"data", "binary_data"},
	"kubernetes_secret_v1":               {"data", "binary_data"},
	"vault_generic_secret":               {"data", "data_json"},
	"vault_kv_secret":                    {"data", "data_json"},
	"vault_kv_secret_v2":                 {"data", "data_json"},
}
