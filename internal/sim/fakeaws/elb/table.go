package elb

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const (
	maxPerDescribe = 20
	maxPageSize    = 400
)

// resource holds what load balancers, target groups, listeners and rules have in common.
type resource struct {
	arn, name  string
	tags       keyValues
	attributes keyValues
}

func (r *resource) base() *resource { return r }

// resourceKind holds the ways in which AWS spells a type of resource in ARNs and errors.
type resourceKind struct{ noun, arnType, notFoundCode string }

var (
	balancerKind = resourceKind{"load balancer", "loadbalancer", "LoadBalancerNotFound"}
	groupKind    = resourceKind{"target group", "targetgroup", "TargetGroupNotFound"}
	listenerKind = resourceKind{"listener", "listener", "ListenerNotFound"}
	ruleKind     = resourceKind{"rule", "listener-rule", "RuleNotFound"}
)

func (k resourceKind) owns(arn string) bool {
	parts := strings.SplitN(arn, ":", 6)
	return len(parts) == 6 && parts[0] == "arn" && parts[2] == "elasticloadbalancing" &&
		strings.HasPrefix(parts[5], k.arnType+"/")
}

func (k resourceKind) checkARN(arn string) error {
	if !k.owns(arn) {
		return invalid("'%s' is not a valid %s ARN", arn, k.noun)
	}
	return nil
}

func (k resourceKind) notFound() error {
	return wire.Errorf(k.notFoundCode, "One or more %ss not found", k.noun)
}

type entry interface {
	comparable
	base() *resource
}

// table holds the resources of one kind, in order of creation.
type table[T entry] struct {
	resourceKind
	all           []T
	byARN, byName map[string]T
}

func (t *table[T]) add(item T) {
	if t.byARN == nil {
		t.byARN, t.byName = map[string]T{}, map[string]T{}
	}
	t.all = append(t.all, item)
	t.byARN[item.base().arn] = item
	if name := item.base().name; name != "" {
		t.byName[name] = item
	}
}

func (t *table[T]) remove(item T) {
	t.all = without(t.all, item)
	delete(t.byARN, item.base().arn)
	delete(t.byName, item.base().name)
}

func (t *table[T]) get(arn string) (T, error) {
	if item, ok := t.byARN[arn]; ok {
		return item, nil
	}
	var zero T
	if err := t.checkARN(arn); err != nil {
		return zero, err
	}
	return zero, t.notFound()
}

func (t *table[T]) resource(arn string) (*resource, error) {
	item, err := t.get(arn)
	if err != nil {
		return nil, err
	}
	return item.base(), nil
}

func (t *table[T]) getByName(name string) (T, error) {
	item, ok := t.byName[name]
	if !ok {
		return item, t.notFound()
	}
	return item, nil
}

// findAll looks up every key. It fails if any key is unknown, as AWS's Describe calls do.
func findAll[T entry](keys []string, find func(string) (T, error)) ([]T, error) {
	if len(keys) > maxPerDescribe {
		return nil, invalid("You cannot describe more than '%d' resources at a time", maxPerDescribe)
	}
	var items []T
	for _, key := range keys {
		item, err := find(key)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items, nil
}

func without[T comparable](items []T, item T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(other T) bool { return other == item })
}

type paging struct {
	Marker   string
	PageSize *int
}

func page[T any](items []T, p paging) (_ []T, nextMarker string, _ error) {
	size, start := valueOr(p.PageSize, maxPageSize), 0
	if err := inRange("pageSize", &size, 1, maxPageSize); err != nil {
		return nil, "", err
	}
	if p.Marker != "" {
		text, err := base64.StdEncoding.DecodeString(p.Marker)
		if err == nil {
			start, err = strconv.Atoi(string(text))
		}
		if err != nil || start < 0 {
			return nil, "", invalid("The marker '%s' is not valid", p.Marker)
		}
	}
	items = items[min(start, len(items)):]
	if len(items) <= size {
		return items, "", nil
	}
	return items[:size], base64.StdEncoding.EncodeToString([]byte(strconv.Itoa(start + size))), nil
}
