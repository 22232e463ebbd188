package cli_test

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecr"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
	"github.com/cutover/cutover/internal/sim/sandbox"
)

// accountVerbs are the commands that change the simulated account, which every script has.
//
//	service NAME [SPEC]                     runs v1 of the repository shop/NAME, tagged v1 and latest; SPEC is a fixtures.Spec as JSON
//	push NAME VERSION good|broken|crashing TAG...   pushes to shop/NAME, and sets $VERSION to the digest
//	install [FILE]                          installs cutover.yaml, and lets the first sweep pass
//	hook NAME [HOOK]                        attaches the installed hook to a native service; HOOK is what differs, as a fixtures.Hook in JSON
//	advance DURATION, settle                moves the clock on by that much, or until no deployment runs
//	refuse OPERATION [CODE], allow          makes the CLI's calls of that operation fail, by default with AccessDenied; allow ends that
//	refuse-all OPERATION                    denies that operation to the CLI and to the functions
var accountVerbs = map[string]verb{
	"service": func(w *world, args []string) {
		spec := fixtures.Spec{Service: args[0], RollbackOnFailure: true}
		if len(args) > 1 {
			decoder := json.NewDecoder(strings.NewReader(args[1]))
			decoder.DisallowUnknownFields()
			w.Check(decoder.Decode(&spec))
		}
		uri, err := w.CreateRepository("shop/" + spec.Service)
		w.Check(err)
		spec.Image = cmp.Or(spec.Image, uri+"@"+w.push(spec.Service, "v1", sandbox.Shop("v1"), "v1", "latest"))
		w.infra[spec.Service], err = fixtures.Create(w.ctx, w.User, spec)
		w.Check(err)
		w.Advance(time.Minute)
	},
	"push": func(w *world, args []string) {
		program, known := map[string]cloud.Program{"good": sandbox.Shop(args[1]), "broken": sandbox.BrokenShop(args[1]), "crashing": {ExitCode: 1}}[args[2]]
		if !known {
			w.Fatalf("no image is %q", args[2])
		}
		w.push(args[0], args[1], program, args[3:]...)
	},
	"install": func(w *world, args []string) {
		w.Check(w.Install(w.ctx, w.ReadFile(cmp.Or(strings.Join(args, ""), "cutover.yaml"))))
		w.Advance(time.Minute + time.Second)
	},
	"hook": func(w *world, args []string) {
		hook := w.ECSHook()
		if len(args) > 1 {
			w.Check(json.Unmarshal([]byte(args[1]), hook))
		}
		w.Check(w.infra[args[0]].SetHook(w.ctx, hook))
	},
	"advance": func(w *world, args []string) {
		d, err := time.ParseDuration(args[0])
		w.Check(err)
		w.Advance(d)
	},
	"settle": func(w *world, _ []string) { w.Check(w.AdvanceUntilIdle(w.ctx, nil)) },
	"refuse": func(w *world, args []string) {
		w.refusals = append(w.refusals, w.Intercept(func(call *wire.Call) gateway.Fault {
			if call.Caller != "simulated" || call.Operation != args[0] {
				return gateway.Fault{}
			}
			return gateway.Fault{Refuse: &wire.Error{Status: 403, Code: cmp.Or(strings.Join(args[1:], ""), "AccessDenied"), Message: "not allowed"}}
		}))
	},
	"refuse-all": func(w *world, args []string) {
		w.refusals = append(w.refusals, w.Intercept(func(call *wire.Call) gateway.Fault {
			if call.Operation != args[0] {
				return gateway.Fault{}
			}
			return gateway.Fault{Refuse: &wire.Error{Status: 403, Code: "AccessDenied", Message: "not allowed"}}
		}))
	},
	"allow": func(w *world, _ []string) {
		for _, remove := range w.refusals {
			remove()
		}
		w.refusals = nil
	},
}

func (w *world) push(service, version string, program cloud.Program, tags ...string) string {
	digest, err := w.Push(ecr.Image{Repository: "shop/" + service, Tags: tags, Program: program})
	w.Check(err)
	w.Setenv(version, digest)
	return digest
}

func (w *world) match(what, text, pattern string) {
	matched, err := regexp.MatchString(pattern, text)
	w.Check(err)
	if !matched {
		w.Fatalf("%s is %q, which doesn't match %q", what, text, pattern)
	}
}
