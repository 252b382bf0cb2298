package storage_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/longtest"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

// resource is about 3.5 KB, of which a fifth is information. Each call gives wholly new values.
func resource(random *rand.Rand, name int) string {
	var properties []string
	for i := range 35 {
		properties = append(properties,
			fmt.Sprintf(`"property%02d":{"region":"eu-west-1","enabled":true,"tags":{},"id":"%016x%016x"}`, i,
				random.Uint64(), random.Uint64()))
	}
	return fmt.Sprintf(`{"urn":"urn:pulumi:dev::shop::aws:ec2/instance:Instance::r%d","custom":true,`+
		`"type":"aws:ec2/instance:Instance","outputs":{%s}}`,
		name, strings.Join(properties, ","))
}

// diskUsage counts whole blocks, and folders too.
func diskUsage(t *testing.T, folder string) (used int64) {
	t.Helper()
	require.NoError(t, filepath.Walk(folder, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			used += max(info.Size(), info.Sys().(*syscall.Stat_t).Blocks*512)
		}
		return err
	}))
	return used
}

func TestAHundredVersionsTakeAtMostTwoPercentOfTheirSize(t *testing.T) {
	t.Parallel()
	const stack = "/api/stacks/organization/shop/dev"
	s, random := servertest.New(t, storetest.SQLite(t)), rand.New(rand.NewPCG(1, 2))
	s.Post("/api/stacks/organization/shop", `{"stackName":"dev"}`).Is(http.StatusOK)
	resources, order := make([]string, 1690), random.Perm(1690)
	for i := range resources {
		resources[i] = resource(random, i)
	}

	var raw int64
	var digests [][sha256.Size]byte
	// The first version costs the same in a short run, where it weighs more.
	versions, percent := longtest.Choose(20, 100), longtest.Choose[int64](4, 2)
	for range versions {
		for _, changed := range random.Perm(len(resources))[:5] {
			resources[changed] = resource(random, changed)
		}
		for wave := range slices.Chunk(order, 16) { // as parallel steps finish
			random.Shuffle(len(wave), func(i, j int) { wave[i], wave[j] = wave[j], wave[i] })
		}
		ordered := make([]string, len(order))
		for i, index := range order {
			ordered[i] = resources[index]
		}
		text := `{"version":3,"deployment":{"resources":[` + strings.Join(ordered, ",") + `]}}`
		if raw == 0 {
			var compressed bytes.Buffer
			encoder, err := zstd.NewWriter(&compressed)
			require.NoError(t, err)
			require.InDelta(t, 6e6, len(text), 0.2e6)
			require.InDelta(t, 5, float64(len(text))/float64(len(encoder.EncodeAll([]byte(text), nil))), 0.3,
				"what zstd alone achieves")
		}
		s.Post(stack+"/import", text).Is(http.StatusOK)
		raw, digests = raw+int64(len(text)), append(digests, sha256.Sum256([]byte(text)))
	}
	require.NoError(t, s.Store.Tend(t.Context())) // as a server does every few seconds
	used := diskUsage(t, s.Location.Data)
	t.Logf("%.2f%% of %d MB, in %d keyframes", 100*float64(used)/float64(raw), raw/1e6,
		s.Count("objects WHERE base_id IS NULL")-1)
	require.LessOrEqual(t, used, raw*percent/100)

	plain := s.With("Accept-Encoding", "identity")
	for i, want := range digests {
		require.Equal(t, want, sha256.Sum256([]byte(plain.Get(fmt.Sprint(stack, "/export/", i+1)).Body)))
	}
}
