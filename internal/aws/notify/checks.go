package notify

import (
	"context"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/install"
)

// RequestChecks implements reconcile.Notifier. Its event asks the hook to check the service's current release.
func (n Notifier) RequestChecks(ctx context.Context, service string) error {
	return n.putChecksEvent(ctx, install.ChecksRequested, service)
}

// ChecksEnded implements hook.Notifier. Its event tells the deploy function that the checks have ended.
func (n Notifier) ChecksEnded(ctx context.Context, service string) error {
	return n.putChecksEvent(ctx, install.ChecksEnded, service)
}

// ChecksDelayed implements hook.Notifier. Its event tells the deploy function that the checks are delayed.
func (n Notifier) ChecksDelayed(ctx context.Context, service string) error {
	return n.putChecksEvent(ctx, install.ChecksDelayed, service)
}

func (n Notifier) putChecksEvent(ctx context.Context, detailType, service string) error {
	err := putEvent(ctx, n.aws, install.ChecksSource, detailType, install.ChecksDetail{Installation: n.config.Name, Service: service})
	return awsapi.Wrap(err, "put the event %q", detailType)
}
