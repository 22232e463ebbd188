package notify

import (
	"context"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/install"
)

// RequestChecks implements reconcile.Notifier.
func (n Notifier) RequestChecks(ctx context.Context, service string) error {
	return n.signal(ctx, install.ChecksRequested, service)
}

// ChecksEnded implements hook.Signals.
func (n Notifier) ChecksEnded(ctx context.Context, service string) error {
	return n.signal(ctx, install.ChecksEnded, service)
}

// ChecksDelayed implements hook.Signals.
func (n Notifier) ChecksDelayed(ctx context.Context, service string) error {
	return n.signal(ctx, install.ChecksDelayed, service)
}

func (n Notifier) signal(ctx context.Context, detailType, service string) error {
	err := put(ctx, n.aws, install.ChecksSource, detailType, install.ChecksDetail{Installation: n.config.Name, Service: service})
	return awsapi.Wrap(err, "put the event %q", detailType)
}
