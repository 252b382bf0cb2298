// Package fuzztest gives every fuzz target the same start and the same bound on memory.
package fuzztest

import (
	"hash/crc32"
	"math/rand/v2"
	"regexp"
	"runtime/metrics"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/longtest"
)

// mutants of each sample join the corpus, so that plain `go test` tries some damage too, and always the same.
const mutants = 400

// A target may allocate this much, and this many times the size of its input. That leaves room for a tree of tiny
// values and for a decompressor's window, and none for believing a length that the input claims.
const (
	allowance = 48 << 20
	perByte   = 2000
)

// further is how long each target gets for more mutants, which come in the same order on every run.
var further = longtest.Choose(0, time.Minute)

// Run fuzzes target, which must not panic.
func Run(f *testing.F, samples [][]byte, target func(t *testing.T, input []byte)) {
	f.Helper()
	random := rand.New(rand.NewPCG(1, 1))
	for _, sample := range samples {
		f.Add(sample)
		for range mutants {
			f.Add(mutate(random, sample))
		}
	}
	share := further / time.Duration(len(samples)*(mutants+1))
	f.Fuzz(func(t *testing.T, input []byte) {
		check(t, target, input)
		parents := append(slices.Clone(samples), input)
		random := rand.New(rand.NewPCG(2, uint64(crc32.ChecksumIEEE([]byte(t.Name())))))
		for began := time.Now(); time.Since(began) < share; {
			check(t, target, mutate(random, parents[random.IntN(len(parents))]))
		}
	})
}

func check(t *testing.T, target func(*testing.T, []byte), input []byte) {
	t.Helper()
	before := allocated()
	passed := false
	defer func() {
		if !passed { // This also covers a panic.
			t.Logf("the input was %q", input)
		}
	}()
	target(t, input)
	require.Less(t, allocated()-before, allowance+perByte*uint64(len(input)), "bytes allocated")
	passed = !t.Failed()
}

// Texts returns samples that are text.
func Texts(texts ...string) (samples [][]byte) {
	for _, text := range texts {
		samples = append(samples, []byte(text))
	}
	return samples
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

var (
	// jsonValue matches a member's value, where that is a scalar or holds only scalars.
	jsonValue = regexp.MustCompile(`":("[^"]*"|[\w.-]+|\{[^{}]*\}|\[[^\[\]]*\])`)
	oddValues = Texts(
		`null`, `[]`, `{}`, `[null]`, `[{}]`, `{"":null}`, `""`, `"::"`, `"\ud800"`,
		`0`, `1`, `-1`, `2147483648`, `9223372036854775807`, `1e999`, `true`,
	)
)

// mutate mostly keeps JSON well formed, since little else gets past the scanner.
func mutate(random *rand.Rand, sample []byte) []byte {
	mutant := slices.Clone(sample)
	for range 1 + random.IntN(2) {
		values := jsonValue.FindAllSubmatchIndex(mutant, -1)
		at := random.IntN(len(mutant) + 1)
		switch roll := random.IntN(8); {
		case len(values) > 0 && roll > 2:
			value := values[random.IntN(len(values))]
			mutant = slices.Replace(mutant, value[2], value[3], oddValues[random.IntN(len(oddValues))]...)
		case roll == 0 || at == len(mutant):
			mutant = mutant[:at]
		case roll == 1:
			mutant[at] = 0xff
		default:
			mutant[at] ^= 1 << random.IntN(8)
		}
	}
	return mutant
}
