package release

// created reports whether the very service that was absent now exists. One that appears because its
// name was corrected in the config has been running all along.
func (d *draft) created() bool {
	return d.seen.Live.Exists && d.State.Absence != nil && d.State.Absence.Name == d.service.address()
}

// noteReplacement makes up for the look that would have found the service absent.
func (d *draft) noteReplacement() {
	if !d.seen.Live.Exists {
		return
	}
	old, now := d.State.Incarnation, Spell{Name: d.service.address(), Since: d.seen.Live.Created}
	if d.State.Absence == nil && old.Name == now.Name && !old.Since.IsZero() && now.Since.After(old.Since) {
		d.State.Absence = &now
	}
	if old.Name != now.Name || !old.Since.Equal(now.Since) {
		d.State.Incarnation = now
	}
}

func (d *draft) noteAbsence() {
	switch {
	case d.seen.Live.Exists:
		d.State.Absence = nil
	case d.State.Absence == nil || d.State.Absence.Name != d.service.address():
		d.State.Absence = &Spell{Name: d.service.address(), Since: d.seen.Now}
	}
}
