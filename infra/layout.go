package infra

import (
	"crypto/sha256"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// layout spreads grants over policies so that no update lets one lapse, though CloudFormation writes one policy at a
// time and synthesis can't know what they held before.
//
// Each grant has a home, which the other grants have no say in. What a full home can't hold is in the first home and
// in the bridge. The bridge is written before the others and the first home after them, so one of the two holds a
// grant while it leaves its home or returns. A new home takes grants from the older ones, and is written before them.
// A policy that is no longer needed stays until the clean-up.
type layout struct {
	homes  []document
	bridge document
}

// inOrder gives the policies as they must be written, each with a place that is its own in every layout.
func (l layout) inOrder() iter.Seq2[int, document] {
	return func(yield func(int, document) bool) {
		if len(l.bridge) > 0 && !yield(1, l.bridge) {
			return
		}
		for i := len(l.homes) - 1; i > 0; i-- {
			if len(l.homes[i]) > 0 && !yield(i+1, l.homes[i]) {
				return
			}
		}
		yield(0, l.homes[0])
	}
}

// arrange finds the plainest layout that fits, with the fewest homes. The first policy has the given size.
func arrange(grants []grant, first, policies int) (layout, bool) {
	if document(grants).size() <= first {
		return layout{homes: []document{grants}}, true
	}
	for _, way := range []arrangement{{bridgePrefixes: true}, {bridgePrefixes: true, terse: true}, {terse: true}} {
		for homes := 2; homes < policies; homes++ {
			if l := way.spread(grants, homes); l.homes[0].size() <= first && l.bridge.size() <= maxManagedPolicy {
				return l, true
			}
		}
	}
	return layout{}, false
}

type arrangement struct {
	// bridgePrefixes lets an update swap a prefix for the names that it covers, whose homes are elsewhere.
	bridgePrefixes bool
	terse          bool
}

func (a arrangement) spread(grants []grant, count int) layout {
	homes := make([]document, count)
	var bridge document
	for _, g := range grants {
		for _, resource := range g.resources {
			part := g.with(resource)
			if a.terse {
				part = g.with(terse(resource))
			}
			// With these the bridge is never empty, so people's list of policies changes only with the number of homes.
			if resource == "*" && g.when == nil || a.bridgePrefixes && isPrefix(resource) {
				bridge = append(bridge, part)
			} else {
				i := homeOf(g, resource, count)
				homes[i] = append(homes[i], part)
			}
		}
	}
	for i := 1; i < count; i++ {
		var overflow document
		homes[i], overflow = fill(merged(homes[i]))
		bridge = append(bridge, overflow...)
	}
	homes[0] = merged(slices.Concat(homes[0], bridge))
	return layout{homes, merged(bridge)}
}

// fill takes what a managed policy has room for, splitting a statement by its resources.
func fill(grants []grant) (taken, left document) {
	for _, g := range grants {
		n := taken.room(g, maxManagedPolicy)
		if n > 0 {
			taken = append(taken, g.with(g.resources[:n]...))
		}
		left = append(left, g.with(g.resources[n:]...))
	}
	return taken, left
}

// The parts of an ARN.
const (
	arnPartition = 1
	arnService   = 2
	arnAccount   = 4
	arnResource  = 5
)

// splitARN keeps the colons of a variable, and of the resource, within their parts.
func splitARN(arn string) []string {
	parts := strings.SplitN(strings.ReplaceAll(arn, "${AWS::", "${AWS.."), ":", arnResource+1)
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(part, "${AWS..", "${AWS::")
	}
	return parts
}

// homeOf is by rendezvous hashing, so with one more home a grant stays where it is or goes to the new one. It goes by
// nothing that a config could change while the grant is still needed, such as the other actions or a condition's values.
// Stacks that are installed depend on its answers: a change here moves their grants.
func homeOf(g grant, resource string, count int) (home int) {
	name := fmt.Sprint(len(g.but))
	if parts := splitARN(resource); len(parts) > arnResource {
		name = parts[arnService] + ":" + parts[arnResource]
	}
	var highest string
	for i := range count {
		if score := sha256.Sum256(fmt.Append(nil, name, " ", i)); string(score[:]) > highest {
			home, highest = i, string(score[:])
		}
	}
	return home
}

// terse allows no more than the ARN does: no call leaves its partition, and these services take none from another account.
func terse(resource string) string {
	parts := splitARN(resource)
	if len(parts) <= arnResource {
		return resource
	}
	parts[arnPartition] = "*"
	if slices.Contains([]string{"autoscaling", "codedeploy", "ecs"}, parts[arnService]) {
		parts[arnAccount] = "*"
	}
	return strings.Join(parts, ":")
}
