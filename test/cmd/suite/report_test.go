package main

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

func TestAReportShowsWhatWentWrongAndWhatWasSlow(t *testing.T) {
	const events = `{"Action":"build-output","Output":"a syntax error\n"}
{"Action":"output","Package":"p","Test":"TestGood/a","Output":"chatter\n"}
{"Action":"pass","Package":"p","Test":"TestGood/a","Elapsed":2}
{"Action":"pass","Package":"p","Test":"TestGood/b","Elapsed":3}
{"Action":"pass","Package":"p","Test":"TestGood"}
{"Action":"output","Package":"p","Test":"TestBad","Output":"a wrong value\n"}
{"Action":"fail","Package":"p","Test":"TestBad","Elapsed":4}
{"Action":"output","Package":"p","Test":"TestStuck","Output":"a timeout\n"}
{"Action":"fail","Package":"p","Elapsed":9}
`
	var printed, summary strings.Builder
	r := newReport(&printed, nil)
	_, err := io.Copy(r, iotest.OneByteReader(strings.NewReader(events)))
	require.NoError(t, err)
	r.summarise(&summary)

	require.Equal(t, "a syntax error\na wrong value\na timeout\n", printed.String())
	require.Regexp(t, `(?s)9.0s +p\n.*5.0s +p TestGood\n +4.0s +p TestBad\n.*FAILED p TestBad`, summary.String())
}
