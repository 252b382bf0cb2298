package bucket

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"gocloud.dev/blob"
)

// S3 takes 10,000 parts, so a backup of more than 78 GiB needs larger ones than the uploader's own.
func TestTheUploaderUsesThePartSizeThatItIsGiven(t *testing.T) {
	const partSize = 9 << 20
	var fullParts atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if size, _ := io.Copy(io.Discard, r.Body); size == partSize {
			fullParts.Add(1)
		}
		fmt.Fprint(w, "<Result><UploadId>u</UploadId></Result>")
	}))
	defer server.Close()
	isolate(t)
	store, err := Open(t.Context(), "s3://b?anonymous=true&endpoint="+server.URL)
	require.NoError(t, err)

	err = store.objects.Upload(t.Context(), "k", strings.NewReader(strings.Repeat("x", 2*partSize+1)), &blob.WriterOptions{
		ContentType: "text/plain",
		BeforeWrite: func(as func(any) bool) error { return store.cloud.beforeWrite(as, partSize) },
	})
	require.NoError(t, err)
	require.EqualValues(t, 2, fullParts.Load())
}
