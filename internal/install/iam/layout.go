package iam

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// layout spreads a holder's permissions over several policies, in such a way that none lapses during an update.
// That takes care, because CloudFormation writes one policy at a time, and synthesis can't know what they held before.
//
// Each resource of each statement is hashed to a shard, regardless of what else the config holds. What doesn't fit
// into its shard goes into both shard 0 and the overflow policy. The overflow policy is written first and shard 0
// last, so one of the two holds a permission while it leaves its shard or returns to it. A new shard takes
// permissions from the older ones, and is written before them. A policy that has become unnecessary stays until
// CloudFormation's clean-up phase.
type layout struct {
	shards   []Document
	overflow Document
}

// inWriteOrder returns the policies in the order in which they must be written. Shard 0 has slot 0, the overflow
// policy has slot 1, and the other shards follow.
func (l layout) inWriteOrder() (policies []Policy) {
	if len(l.overflow) > 0 {
		policies = append(policies, Policy{1, l.overflow})
	}
	for i := len(l.shards) - 1; i > 0; i-- {
		if len(l.shards[i]) > 0 {
			policies = append(policies, Policy{i + 1, l.shards[i]})
		}
	}
	return append(policies, Policy{0, l.shards[0]})
}

// findLayout returns the simplest layout that fits, with the fewest shards. Shard 0 holds firstSize characters.
func findLayout(all Document, firstSize, maxPolicies int) (layout, bool) {
	if all.size() <= firstSize {
		return layout{shards: []Document{all}}, true
	}
	for _, options := range []layoutOptions{{prefixesInOverflow: true}, {prefixesInOverflow: true, abbreviate: true}, {abbreviate: true}} {
		for shards := 2; shards < maxPolicies; shards++ {
			if l := options.spread(all, shards); l.shards[0].size() <= firstSize && l.overflow.size() <= maxManagedPolicy {
				return l, true
			}
		}
	}
	return layout{}, false
}

type layoutOptions struct {
	// prefixesInOverflow lets an update swap a prefix for the names that it covers, although they hash to other shards.
	prefixesInOverflow bool
	// abbreviate saves room by passing each ARN through abbreviateARN.
	abbreviate bool
}

func (o layoutOptions) spread(all Document, count int) layout {
	shards := make([]Document, count)
	var overflow Document
	for _, s := range all {
		for _, resource := range s.resources {
			part := s.on(resource)
			if o.abbreviate {
				part = s.on(abbreviateARN(resource))
			}
			// The unconditional statements on "*" keep the overflow policy from being empty. So the list of policies
			// that people must attach changes only with the number of shards.
			if resource == "*" && s.conditions == nil || o.prefixesInOverflow && isConfigPrefix(resource) {
				overflow = append(overflow, part)
			} else {
				i := shardOf(s, resource, count)
				shards[i] = append(shards[i], part)
			}
		}
	}
	for i := 1; i < count; i++ {
		var rest Document
		shards[i], rest = fillManagedPolicy(merge(shards[i]))
		overflow = append(overflow, rest...)
	}
	shards[0] = merge(slices.Concat(shards[0], overflow))
	return layout{shards, merge(overflow)}
}

// fillManagedPolicy takes as much as one managed policy holds, and splits a statement by its resources if it has to.
func fillManagedPolicy(all Document) (taken, rest Document) {
	for _, s := range all {
		n := taken.roomFor(s, maxManagedPolicy)
		if n > 0 {
			taken = append(taken, s.on(s.resources[:n]...))
		}
		rest = append(rest, s.on(s.resources[n:]...))
	}
	return taken, rest
}

// The indexes of an ARN's colon-separated parts.
const (
	arnPartition = 1
	arnService   = 2
	arnAccount   = 4
	arnResource  = 5
)

// shardOf uses rendezvous hashing, so that with one more shard a permission either stays or moves to the new shard.
// The hash leaves out whatever a config could change while the permission is still needed, such as the statement's
// other actions or a condition's values. Don't change it: that would move the permissions of installed stacks.
func shardOf(s statement, resource string, count int) (shard int) {
	name := fmt.Sprint(len(s.notResources))
	if parts := strings.SplitN(resource, ":", arnResource+1); len(parts) > arnResource {
		name = parts[arnService] + ":" + parts[arnResource]
	}
	var highest string
	for i := range count {
		if score := sha256.Sum256(fmt.Append(nil, name, " ", i)); string(score[:]) > highest {
			shard, highest = i, string(score[:])
		}
	}
	return shard
}

// abbreviateARN replaces the partition with *, and for three services the account too. That allows nothing more: no
// call leaves its partition, and those services accept no call from another account.
func abbreviateARN(resource string) string {
	parts := strings.SplitN(resource, ":", arnResource+1)
	if len(parts) <= arnResource {
		return resource
	}
	parts[arnPartition] = "*"
	if slices.Contains([]string{"autoscaling", "codedeploy", "ecs"}, parts[arnService]) {
		parts[arnAccount] = "*"
	}
	return strings.Join(parts, ":")
}
