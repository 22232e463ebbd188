package cloudformation

import (
	"context"
	"fmt"
	"slices"
)

// rollBack restores the resources that the stack had before a failed deployment. touched lists the resources that the
// deployment created or changed, or tried to. As in an update, each resource is restored after its dependencies, and
// nothing is deleted until the end. A resource that the deployment never reached gets no request.
func (s *Stack) rollBack(ctx context.Context, before, touched []*resource) error {
	for _, old := range before {
		i := slices.IndexFunc(touched, func(r *resource) bool { return r.id == old.id })
		if i < 0 {
			continue
		}
		// A resource that was replaced still exists unchanged, so it gets an update only under RollbackUpdatesReplaced.
		if now := touched[i]; providerOf(old.kind) != nil && (now.same(old) || isCustom(old.kind) && s.sim.Cloud.Facts.RollbackUpdatesReplaced) {
			again := s.declare(old.from, old.id, old.kind)
			again.properties = old.properties
			if err := providerOf(old.kind)(ctx, change{Stack: s, Deployment: old.from, old: now, next: again}); err != nil {
				return fmt.Errorf("stack %s: roll back %s: %w", s.name, old.id, err)
			}
		}
		s.keep(old)
	}
	made := slices.DeleteFunc(touched, func(r *resource) bool { return slices.ContainsFunc(before, r.same) })
	s.live = slices.Concat(before, made)
	return s.remove(ctx, made)
}
