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
		i := slices.IndexFunc(touched, func(r *resource) bool { return r.logicalID == old.logicalID })
		if i < 0 {
			continue
		}
		// A resource that was replaced still exists unchanged, so it gets an update only under RollbackUpdatesReplaced.
		if attempted := touched[i]; providerOf(old.resourceType) != nil && (attempted.same(old) || isCustom(old.resourceType) && s.sim.Cloud.Facts.RollbackUpdatesReplaced) {
			restored := s.newResource(old.deployment, old.logicalID, old.resourceType)
			restored.properties = old.properties
			if err := providerOf(old.resourceType)(ctx, change{Stack: s, Deployment: old.deployment, old: attempted, next: restored}); err != nil {
				return fmt.Errorf("stack %s: roll back %s: %w", s.name, old.logicalID, err)
			}
		}
		s.setNewest(old)
	}
	created := slices.DeleteFunc(touched, func(r *resource) bool { return slices.ContainsFunc(before, r.same) })
	s.resources = slices.Concat(before, created)
	return s.remove(ctx, created)
}
