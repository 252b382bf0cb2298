package soak_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/server/servertest"
)

const lanes, usersPerLane = 4, 3

// A tally counts what happened, so that a run in which little did cannot pass.
type tally map[string]int

// A round is a spell of traffic and faults, after which all is healed and checked.
type round struct {
	*rig
	name   string
	random *rand.Rand
	tally  tally
	// progress gets a value for each request. Faults go by it, and not by the clock.
	progress chan struct{}
	// outages goes up when one begins and when it ends, so it is odd during one.
	outages atomic.Int64
	// choresMayFail is for a server that is broken on purpose.
	choresMayFail bool
}

// play keeps up the traffic while faults runs, and returns the stacks and tokens that it used.
func (r *round) play(faults func()) (stacks []*stack) {
	ctx, stop := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	r.progress = make(chan struct{})
	asked := func() {
		select {
		case r.progress <- struct{}{}:
		default:
		}
	}
	all, replicas := make([]*lane, lanes), r.replicas()
	for i := range lanes * usersPerLane {
		if all[i%lanes] == nil {
			all[i] = &lane{name: fmt.Sprint(r.name, "-", i), pulumi: i%2 == 0}
		}
		u := &user{id: i, random: rand.New(rand.NewPCG(r.random.Uint64(), 0)), replicas: replicas, asked: asked}
		running.Go(func() {
			for ctx.Err() == nil {
				u.act(all[i%lanes])
			}
		})
	}
	chores := tally{}
	running.Go(func() { r.doChores(ctx, chores) })

	faults()
	stop()
	running.Wait()
	for _, replica := range replicas {
		replica.HangUp()
	}
	for chore, count := range chores {
		r.tally[chore] += count
	}
	for _, l := range all {
		stacks = slices.Concat(stacks, l.stacks, l.tokens)
	}
	return stacks
}

// doChores collects with no grace at all, so that nothing is safe merely by being new. Only an outage while it runs may
// fail a chore.
func (r *round) doChores(ctx context.Context, done tally) {
	for ctx.Err() == nil {
		for _, chore := range []string{"gc --grace 0s", "keys rotate"} {
			before := r.outages.Load()
			if err := r.operator.Start(strings.Fields(chore)...).Wait(); err == nil {
				done[chore]++
			} else if before%2 == 0 && before == r.outages.Load() && !r.choresMayFail {
				r.t.Errorf("%s failed with no outage: %v", chore, err)
			}
		}
	}
}

func (r *round) letPass(requests int) {
	for range requests/2 + r.random.IntN(requests) {
		<-r.progress
	}
}

func (r *round) playKills(kills int) []*stack {
	return r.play(func() {
		for range kills {
			r.strike()
		}
	})
}

// strike kills a server, now and then in the midst of a wider fault.
func (r *round) strike() {
	heal := func() {}
	if begin := outagePlan[r.tally["kills"]%20]; begin != nil && r.bucket != nil {
		r.outages.Add(1)
		end := begin(r)
		heal = func() { end(); r.outages.Add(1) }
	}
	victim := r.victims[r.random.IntN(len(r.victims))]
	victim.Kill()
	r.tally["kills"]++
	heal()
	victim.Start()
	r.letPass(40)
}

// outagePlan has the wider faults by their place among each 20 kills, so that even a short soak meets each kind.
var outagePlan = map[int]func(*round) (end func()){
	1: stallBucket, 8: stallBucket, 15: stallBucket,
	3: dropReplies, 11: dropReplies, 18: dropReplies,
	5: crashPostgres,
}

func crashPostgres(r *round) (end func()) {
	require.NoError(r.t, r.postgres.Primary.Crash(r.t.Context()))
	r.tally["Postgres crashes"]++
	return func() {}
}

func stallBucket(r *round) (end func()) {
	over := r.bucket.stall(r.t.Context(), time.Duration(100+r.random.IntN(900))*time.Millisecond)
	r.tally["bucket stalls"]++
	return func() { <-over }
}

func dropReplies(r *round) (end func()) {
	r.bucket.dropping.Store(true)
	r.letPass(10)
	r.tally["spells of dropped replies"]++
	return func() { r.bucket.dropping.Store(false) }
}

// versionsOf returns the content of each version, as the model has them.
func versionsOf(server servertest.Client, s *stack) string {
	var versions strings.Builder
	for number := range len(server.History("organization/soak/" + s.name).Versions) {
		versions.WriteString(contentIn(server.Get(fmt.Sprint(s.api(), "/state?version=", number+1)).
			Is(http.StatusOK).Body) + ";")
	}
	return versions.String()
}

// contention matches the 503s that need no outage.
var contention = regexp.MustCompile(`a collection overtook|keeps changing`)

// check frees a stack and reads all its versions. It returns those, and what is wrong with its history.
func (r *round) check(server servertest.Client, s *stack) (versions, violation string) {
	if s.token != "" {
		s.useToken(0, server)
	} else {
		var reply servertest.Response
		freed := s.record(0, request{Verb: evict}, func() (servertest.Response, string) {
			reply = server.Post(s.api()+"/unlock", `{}`)
			return reply, ""
		})
		if freed != done {
			return "", fmt.Sprintf("stack %s: the last unlock was %s: %v %s", s.name, freed, reply.Err, reply.Body)
		}
		s.record(0, request{Verb: audit}, func() (servertest.Response, string) {
			versions = versionsOf(server, s)
			return servertest.Response{Status: http.StatusOK}, versions
		})
	}
	for _, operation := range s.history {
		asked, got := operation.Input.(request), operation.Output.(answer)
		if strings.HasPrefix(string(got.Result), surprise) {
			return versions, fmt.Sprintf("stack %s: %s: %s", s.name, asked.Verb, got.Result)
		}
		if got.Excuse != "" && r.bucket == nil && !contention.MatchString(got.Excuse) {
			return versions, fmt.Sprintf("stack %s: %s failed with no outage: %s", s.name, asked.Verb, got.Excuse)
		}
		r.tally[string(got.Result)]++
		r.tally[fmt.Sprint(asked.Verb, " ", got.Result)]++
	}
	s.history = slices.DeleteFunc(s.history, func(o porcupine.Operation) bool {
		return o.Input.(request).Verb == read && o.Output.(answer).Result == unknown
	})
	verdict, details := porcupine.CheckOperationsVerbose(stackModel, s.history, time.Minute)
	if verdict == porcupine.Ok {
		return versions, ""
	}
	picture, err := os.CreateTemp(r.pictures, "statekeep-soak-*.html")
	require.NoError(r.t, err)
	defer picture.Close()
	require.NoError(r.t, porcupine.Visualize(stackModel, details, picture))
	return versions, fmt.Sprintf("stack %s: the checker says %s; see %s", s.name, verdict, picture.Name())
}
