package reconcile

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/parallel"
)

const sendTime = 5 * time.Second

// notify sends the notices that are due. It comes after all else and can only log its failures, so
// it never holds up or repeats a deployment.
func (r *Reconciler) notify(ctx context.Context, service string, due []release.Notice) {
	if len(due) == 0 {
		return
	}
	channels := r.Notifier.Channels()
	// reached counts the notices that each channel has received. Notices keep their order, so one that fails holds back the
	// rest.
	reached := make([]int, len(channels))
	sending, cancel := context.WithTimeout(ctx, sendTime)
	defer cancel()
	err := parallel.Each(channels, len(channels), func(i int, channel string) error {
		for _, notice := range due {
			if !slices.Contains(notice.Sent, channel) {
				if err := r.Notifier.Send(sending, channel, notice.Event); err != nil {
					return err
				}
			}
			reached[i]++
		}
		return nil
	})
	if err != nil {
		reason.New(reason.NotNotified, "%v", err).Log(ctx, r.Log, slog.String("service", service))
	}
	for i, channel := range channels {
		for j := range due[:reached[i]] {
			if !slices.Contains(due[j].Sent, channel) {
				due[j].Sent = append(slices.Clone(due[j].Sent), channel)
			}
		}
	}
	_, _, err = r.update(ctx, service, false, func(state release.State) (release.Decision, error) {
		return release.MarkSent(state, due, channels, r.Clock.Now()), nil
	})
	if err != nil {
		reason.New(reason.ServiceError, "%v", err).Log(ctx, r.Log, slog.String("service", service))
	}
}
