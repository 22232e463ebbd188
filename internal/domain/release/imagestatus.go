package release

import "slices"

// ImageStatus is what has become of a watch's image. The values are stored.
type ImageStatus string

const (
	// imageBaseline is an image that was there when cutover began to watch its rule. Nobody has asked for it.
	imageBaseline ImageStatus = "noted"
	// imageWaiting is an image that has been asked for, and is in no release yet.
	imageWaiting ImageStatus = "waiting"
	// imageInRelease is an image of the current release.
	imageInRelease ImageStatus = "taken"
	// imageDeployed is an image that went live. It may have been rolled back or replaced since.
	imageDeployed ImageStatus = "shipped"
	// imageFailed is an image that failed or was turned down. It waits for a person.
	imageFailed ImageStatus = "failed"
	// imageSuperseded is an image that someone's later deployment, rollback or emergency has dropped.
	imageSuperseded ImageStatus = "overruled"
)

// transition is an event that moves an image from any of some statuses to another.
type transition struct {
	from []ImageStatus
	to   ImageStatus
}

func from(statuses ...ImageStatus) []ImageStatus { return statuses }

// These are all the transitions. A watch begins as imageBaseline, and is replaced by a waiting one whenever its rule
// picks another image.
var (
	onPushEvent      = transition{from(imageBaseline, imageSuperseded), imageWaiting}
	onServiceCreated = transition{from(imageBaseline, imageDeployed, imageSuperseded), imageWaiting}
	onClaimed        = transition{from(imageWaiting), imageInRelease}
	onFoundLive      = transition{from(imageWaiting), imageDeployed}
	onTurnedDown     = transition{from(imageWaiting), imageFailed}
	onSuperseded     = transition{from(imageWaiting), imageSuperseded}
	onSucceeded      = transition{from(imageInRelease), imageDeployed}
	onBlamed         = transition{from(imageInRelease), imageFailed}
	onRequeued       = transition{from(imageInRelease), imageWaiting}
	onFixArrived     = transition{from(imageFailed), imageWaiting}
)

// apply makes the transition if the watch's status allows it, and reports whether it did.
func (w *Watch) apply(t transition) bool {
	allowed := slices.Contains(t.from, w.Status)
	if allowed {
		w.Status = t.to
	}
	return allowed
}

// applyToAll makes the transition in every watch that allows it.
func (d *decider) applyToAll(t transition) {
	for key, watch := range d.State.Watches {
		watch.apply(t)
		d.State.Watches[key] = watch
	}
}
