package sequence

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helm-sequence/helm-sequence/pkg/config"
)

// scripted is how one release's work will go, and how it went.
type scripted struct {
	*config.Target
	turn
	takes               time.Duration
	since, began, ended time.Time
	settled             int
	blockedBy           string
}

func (s *scripted) ran() bool { return !s.began.IsZero() }

func randomSite(t *testing.T, random *rand.Rand) []*config.Target {
	var file config.File
	var ids []string
	for g := range 1 + random.IntN(4) {
		group := config.Group{Name: fmt.Sprint("g", g), Sequenced: config.SwitchOf(random.IntN(3) == 0)}
		for range random.IntN(7) {
			release := config.Release{Name: fmt.Sprint("r", len(ids)), Chart: "./chart"}
			release.Enabled = config.SwitchOf(random.IntN(6) > 0)
			release.Needs = slices.DeleteFunc(slices.Clone(ids), func(string) bool { return random.IntN(6) > 0 })
			group.Releases, ids = append(group.Releases, release), append(ids, release.Name)
		}
		if group.Sequenced != config.On {
			random.Shuffle(len(group.Releases), func(i, j int) { group.Releases[i], group.Releases[j] = group.Releases[j], group.Releases[i] })
		}
		file.Groups = append(file.Groups, group)
	}
	site, err := file.Resolve(config.Overrides{Namespace: "default"})
	require.NoError(t, err)
	return site.Targets
}

func TestScheduleKeepsItsRulesOnRandomSites(t *testing.T) {
	for seed := range uint64(500) {
		synctest.Test(t, func(t *testing.T) {
			defer func() {
				if t.Failed() {
					t.Log("seed", seed)
				}
			}()
			checkSchedule(t, rand.New(rand.NewPCG(seed, 0)))
		})
	}
}

func checkSchedule(t *testing.T, random *rand.Rand) {
	s := schedule{targets: randomSite(t, random), concurrency: 1 + random.IntN(5), keepGoing: random.IntN(2) == 0, reverse: random.IntN(3) == 0}
	s.independent = s.keepGoing && random.IntN(4) == 0
	all := map[string]*scripted{}
	for i, target := range s.targets {
		// No two sums of these are equal, so no two releases end at one instant.
		takes := time.Duration(1+random.IntN(9))*time.Second + 1<<i
		all[target.ID] = &scripted{Target: target, takes: takes, turn: turn{failed: random.IntN(8) == 0, wrote: random.IntN(2) == 0}}
	}
	var mutex sync.Mutex
	running := 0
	count := func(change int) {
		mutex.Lock()
		defer mutex.Unlock()
		running += change
		assert.LessOrEqual(t, running, s.concurrency)
	}
	s.work = func(target *config.Target, since time.Time) turn {
		r := all[target.ID]
		assert.False(t, r.ran(), "%s ran twice", r.ID)
		r.since, r.began = since, time.Now()
		count(1)
		time.Sleep(r.takes)
		count(-1)
		r.ended = time.Now()
		return r.turn
	}
	s.settled = func(target *config.Target, blockedBy string) {
		all[target.ID].settled++
		all[target.ID].blockedBy = blockedBy
	}
	interruption := time.Now().Add(time.Duration(1+random.IntN(120)) * time.Second)
	ctx, cancel := context.WithDeadline(t.Context(), interruption)
	defer cancel()
	ok := s.run(ctx, time.Now())

	var dependsOn func(a, b *scripted) bool
	dependsOn = func(a, b *scripted) bool {
		return slices.ContainsFunc(a.After, func(id string) bool { return id == b.ID || dependsOn(all[id], b) })
	}
	anyFailed := false
	for _, r := range all {
		require.Equal(t, r.Selected, r.settled == 1, "%s was settled %d times", r.ID, r.settled)
		require.Equal(t, r.Selected && r.blockedBy == "", r.ran(), r.ID)
		anyFailed = anyFailed || r.ran() && r.failed
		excused := ctx.Err() != nil
		for _, other := range all {
			follows, later := dependsOn(r, other), r.Stage > other.Stage
			if s.reverse {
				follows, later = dependsOn(other, r), r.Stage < other.Stage
			}
			stops := other.ran() && other.failed && (follows && !s.independent || !s.keepGoing && (!r.ran() || !r.began.Before(other.ended)))
			if excused = excused || stops; !r.ran() {
				continue
			}
			require.False(t, stops, "%s ran after %s had failed", r.ID, other.ID)
			if other.ran() && (follows || later) {
				require.False(t, r.began.Before(other.ended), "%s began before %s had ended", r.ID, other.ID)
				require.False(t, other.wrote && r.since.Before(other.ended), "%s may use what was read before %s wrote", r.ID, other.ID)
			}
		}
		if r.ran() {
			require.True(t, r.began.Before(interruption), "%s began after the interruption", r.ID)
			require.LessOrEqual(t, r.began.Sub(r.since), maxAge)
		} else if r.Selected {
			require.True(t, excused, "%s was blocked for nothing: %s", r.ID, r.blockedBy)
		}
	}
	require.Equal(t, !anyFailed && ctx.Err() == nil, ok)
}
