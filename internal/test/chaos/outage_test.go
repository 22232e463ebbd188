package chaos

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/controller/trigger"
)

// This file models outages of the table. Unlike the other faults they may last long after the actions have ended, because they
// must outlast cutover's wait for checks.

var errTableDown = errors.New("the table is down")

// These are the calls to the table, by the first word of their names.
var (
	tableWrites = []string{"SaveState", "MoveState", "SaveManifest", "ChangeRegistry", "SaveReport", "SaveLease", "MarkSettled", "SetFencingToken", "WriteRecord"}
	tableReads  = []string{"LoadState", "LoadManifest", "RegistryVersion", "LoadRegistry", "Submission", "Release", "Report", "LoadLease", "IsSettled", "ReadRecord"}
)

// outageKind says whether every function's calls fail or only the hook's, and whether reads fail as well as writes.
type outageKind struct {
	name            string
	everyone, reads bool
}

var outageKinds = []outageKind{
	{"outage of the hook's writes", false, false}, {"outage of the hook's reads and writes", false, true},
	{"outage of all writes", true, false}, {"outage of the whole table", true, true},
}

type outage struct {
	span
	outageKind
}

// lastOutageEnd leaves time for the waiting releases to deploy before giveUpAt.
const lastOutageEnd = 22 * time.Minute

// planOutages gives some histories outages, and half of those histories no other fault. It has its own random source.
func (w *world) planOutages(seed uint64) {
	w.outageRNG = rand.New(rand.NewPCG(seed, 2))
	if w.outageRNG.Float64() >= .3 || w.hookEventsLostUntil == forever {
		return
	}
	if w.outagesLeft = 1 + w.outageRNG.IntN(3); w.outageRNG.IntN(2) == 0 {
		w.tableOnly, w.faultRates, w.hookEventsLostUntil = true, faultRates{}, 0
		w.reach("no fault but the table")
	}
	w.at(actionsStart+time.Duration(w.outageRNG.Int64N(int64(faultsEnd-actionsStart))), func() { w.maybeStartOutage(.4) })
}

// maybeStartOutage starts an outage with probability p, unless one is in progress.
func (w *world) maybeStartOutage(p float64) {
	if w.outagesLeft == 0 || w.now < w.outagesEnd() || w.now >= lastOutageEnd || w.outageRNG.Float64() >= p {
		return
	}
	most := []time.Duration{20 * time.Second, 4 * time.Minute, 10 * time.Minute, 20 * time.Minute}[w.outageRNG.IntN(4)]
	length := most/2 + time.Duration(w.outageRNG.Int64N(int64(most/2)))
	o := outage{span{w.now, min(w.now+length, lastOutageEnd)}, outageKinds[w.outageRNG.IntN(len(outageKinds))]}
	w.outages, w.outagesLeft = append(w.outages, o), w.outagesLeft-1
	w.logStep(o.name, "until", o.to.String())
}

// failsByOutage reports whether an outage fails a call.
func (w *world) failsByOutage(c *call) bool {
	if w.now >= w.outagesEnd() {
		return false
	}
	o := w.outages[len(w.outages)-1]
	name, _, _ := strings.Cut(c.name, " ")
	meets := (o.everyone || strings.HasPrefix(c.from.name, "hook")) && (slices.Contains(tableWrites, name) || o.reads && slices.Contains(tableReads, name))
	if meets {
		w.reach(o.name)
	}
	return meets
}

// reportChecksDelayed sends the ChecksDelayed event if a call to the table failed, as the hook does. It returns err.
func (w *world) reportChecksDelayed(ctx context.Context, err error) error {
	if err != nil {
		_ = w.call(ctx, "ChecksDelayed", func() {
			w.deliver(func() {
				w.invokeDeploy(trigger.ChecksDelayed{Installation: installation, Service: w.service.Name}, lambdaRetries, nil)
			})
		})
	}
	return err
}
