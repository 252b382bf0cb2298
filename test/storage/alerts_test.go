package storage_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/tools"
)

func TestPrometheusTakesTheAlertRules(t *testing.T) {
	t.Parallel()
	rules, err := filepath.Abs("../../deploy/prometheus/alerts.yml")
	require.NoError(t, err)
	promtool := binarytest.Program{T: t, Path: tools.Promtool.Require(t), Dir: t.TempDir()}
	promtool.Run("check", "rules", rules)

	require.NoError(t, os.WriteFile(filepath.Join(promtool.Dir, "test.yml"), []byte(`rule_files: [`+rules+`]
tests:
  - interval: 1m
    input_series:
      - {series: 'statekeep_last_good_backup_age_seconds{job="statekeep"}', values: "100000x40"}
      - {series: 'statekeep_last_good_drill_age_seconds{job="statekeep"}', values: "100000x40"}
      - {series: 'statekeep_catalog_up{job="statekeep",instance="a"}', values: "0x40"}
      - {series: 'statekeep_catalog_up{job="statekeep",instance="b"}', values: "1x30 0x10"}
    promql_expr_test:
      - {expr: 'count by (alertname) (ALERTS)', eval_time: 20m, exp_samples: [{labels: '{alertname="StatekeepBackupLate"}', value: 1}]}
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 40m, exp_samples: [{labels: '{}', value: 2}]}
  - interval: 1m
    input_series:
      - {series: 'statekeep_catalog_up{job="statekeep"}', values: "1x40"}
      - {series: 'statekeep_run_failed{run="drill",cause="damaged",file="f"}', values: "1x40"}
      - {series: 'statekeep_doctor_findings{check="drill",danger="true"}', values: "1x40"}
      - {series: 'statekeep_doctor_findings{check="only-key",danger="true"}', values: "1x40"}
      - {series: 'statekeep_doctor_findings{check="old-lock",danger="false"}', values: "1x40"}
    promql_expr_test:
      - expr: 'count by (check, file) (ALERTS{alertstate="firing"})'
        eval_time: 35m
        exp_samples: [{labels: '{file="f"}', value: 1}, {labels: '{check="only-key"}', value: 1}]
`), 0o600))
	promtool.Run("test", "rules", "test.yml")
}
