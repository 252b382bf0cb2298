package delta_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/delta"
	"github.com/statekeep/statekeep/internal/fuzztest"
)

func records(random *rand.Rand, n int) [][]byte {
	all := make([][]byte, n)
	for i := range all {
		all[i] = fmt.Appendf(nil,
			`{"type":"aws:s3/bucket:Bucket","provider":"urn:pulumi:dev::shop::pulumi:providers:aws::default",`+
				`"id":"%x%x%x%x","tags":{"team":"payments","environment":"production"},"arn":"%x%x%x%x"},`,
			random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64(),
			random.Uint64(), random.Uint64())
	}
	return all
}

func TestAnyEditRoundTrips(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		parts := records(random, 20+random.IntN(50))
		base := bytes.Join(parts, nil)
		random.Shuffle(random.IntN(len(parts)), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		target := bytes.Join(append(parts[random.IntN(3):], records(random, random.IntN(3))...), nil)
		for range random.IntN(10) {
			at := random.IntN(len(target) - 5)
			target = slices.Replace(target, at, at+random.IntN(5), []byte("edit")[random.IntN(5):]...)
		}

		changes := delta.Make(base, target)
		require.NotNil(t, changes, "seed %d", seed)
		rebuilt, err := delta.Apply(base, changes, int64(len(target)))
		require.NoError(t, err, "seed %d", seed)
		require.True(t, bytes.Equal(target, rebuilt), "seed %d", seed)
		require.True(t, delta.Rebuilds(base, changes, target))
		require.False(t, delta.Rebuilds(base, changes, append(target, 'x')))
		target[random.IntN(len(target))] ^= 1
		require.False(t, delta.Rebuilds(base, changes, target))
	}
}

func TestANewOrderCostsAFewBytesForEachResourceAtAnySize(t *testing.T) {
	for _, n := range []int{1000, 100_000} {
		random := rand.New(rand.NewPCG(1, 0))
		parts := records(random, n)
		base := bytes.Join(parts, nil)
		random.Shuffle(n, func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		changes := delta.Make(base, bytes.Join(parts, nil))
		require.NotNil(t, changes)
		require.Less(t, len(changes), 20*n)
	}
}

func TestUnrelatedOrTinyInputHasNoDelta(t *testing.T) {
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for _, pair := range [][2][]byte{{noise[:1<<19], noise[1<<19:]}, {nil, noise}, {noise, nil},
		{noise[:10], noise[:10]}} {
		require.Nil(t, delta.Make(pair[0], pair[1]))
	}
}

func FuzzApply(f *testing.F) {
	base := bytes.Join(records(rand.New(rand.NewPCG(1, 0)), 10), nil)
	good := delta.Make(base, base[100:])
	fuzztest.Run(f, [][]byte{good, {0xff, 0xff, 0xff, 0xff, 0x7f}, {1, 0, 2, 1}}, func(t *testing.T, changes []byte) {
		if target, err := delta.Apply(base, changes, int64(len(base)-100)); err == nil {
			require.Len(t, target, len(base)-100)
			require.True(t, delta.Rebuilds(base, changes, target))
		}
	})
}
