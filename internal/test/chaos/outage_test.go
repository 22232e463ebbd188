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

// Outages of the table. Unlike the other faults they may go on long after the traffic, as they must
// to outlast cutover's patience.

var errTableDown = errors.New("the table is down")

// The calls to the table, by the first word of their names.
var (
	tableWrites = []string{"SaveState", "MoveState", "SaveManifest", "SaveReport", "SaveLease", "MarkSettled", "TakeTicket", "WriteRecord"}
	tableReads  = []string{"LoadState", "LoadManifest", "Release", "Report", "LoadLease", "IsSettled", "ReadRecord"}
)

// outageKind says whose calls to the table fail, and which.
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

// lastOutageEnd leaves time for what has waited to deploy.
const lastOutageEnd = 22 * time.Minute

// planOutages gives some histories trouble with the table, and half of those no other fault. Its draws are its own.
func (w *world) planOutages(seed uint64) {
	w.mishap = rand.New(rand.NewPCG(seed, 2))
	if w.mishap.Float64() >= .3 || w.deafUntil == forever {
		return
	}
	if w.outagesLeft = 1 + w.mishap.IntN(3); w.mishap.IntN(2) == 0 {
		w.tableOnly, w.weather, w.deafUntil = true, weather{}, 0
		w.reach("no fault but the table")
	}
	w.at(trafficFrom+time.Duration(w.mishap.Int64N(int64(calmFrom-trafficFrom))), func() { w.mayLoseTable(.4) })
}

// mayLoseTable may begin an outage now, unless there is one.
func (w *world) mayLoseTable(p float64) {
	if w.outagesLeft == 0 || w.now < w.tableBack() || w.now >= lastOutageEnd || w.mishap.Float64() >= p {
		return
	}
	most := []time.Duration{20 * time.Second, 4 * time.Minute, 10 * time.Minute, 20 * time.Minute}[w.mishap.IntN(4)]
	length := most/2 + time.Duration(w.mishap.Int64N(int64(most/2)))
	o := outage{span{w.now, min(w.now+length, lastOutageEnd)}, outageKinds[w.mishap.IntN(len(outageKinds))]}
	w.outages, w.outagesLeft = append(w.outages, o), w.outagesLeft-1
	w.note(o.name, "until", o.to.String())
}

// meetsOutage reports whether a call fails for one.
func (w *world) meetsOutage(c *call) bool {
	if w.now >= w.tableBack() {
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

// tellOfDelay is what the hook does with the outcome of a call to the table, which it returns.
func (w *world) tellOfDelay(ctx context.Context, err error) error {
	if err != nil {
		_ = w.read(ctx, "ChecksDelayed", func() {
			w.deliver(func() {
				w.look(trigger.ChecksDelayed{Installation: installation, Service: w.service.Name}, lambdaRetries, nil)
			})
		})
	}
	return err
}
