package chaos

import "slices"

// checkOutsideDeployment checks that the history gives nobody else a deployment that cutover or the platform started.
func (w *world) checkOutsideDeployment(id string) {
	if id == "" {
		return
	}
	w.reach("someone's deployment in the history")
	if slices.ContainsFunc(w.deployments, func(d *deployment) bool { return d.id == id && (d.claim != nil || d.platformRollback) }) {
		w.problems = append(w.problems, "the history says that someone outside cutover started "+id)
	}
}
