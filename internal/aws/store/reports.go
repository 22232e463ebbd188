package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/shared/record"
)

const (
	reportPrefix = "report#"
	reportTTL    = 90 * 24 * time.Hour
)

// SaveReport implements hook.Store. The first report stays: a repeated invocation comes after
// CodeDeploy has its answer, and may find the tasks gone.
func (t *Table) SaveReport(ctx context.Context, report checkreport.Report) error {
	stored, err := encode(document{Partition: reportPrefix + report.DeploymentID, Entry: report.Event, ExpiresAt: report.At.Add(reportTTL).Unix()}, report)
	if err != nil {
		return err
	}
	_, err = t.api.PutItem(ctx, &dynamodb.PutItemInput{
		TableName:                t.name,
		Item:                     stored,
		ConditionExpression:      aws.String("attribute_not_exists(#entry)"),
		ExpressionAttributeNames: map[string]string{"#entry": record.SortKey},
	})
	if err = awsapi.Wrap(err, "write the hook's report to table %s", *t.name); errors.Is(err, fault.ErrConflict) {
		return nil
	}
	return err
}

// Report returns a hook's report, or nil where there is none.
func (t *Table) Report(ctx context.Context, deploymentID, event string) (*checkreport.Report, error) {
	report, _, err := load[*checkreport.Report](ctx, t, reportPrefix+deploymentID, event)
	return report, err
}

// Reports returns all of a deployment's reports, in the order in which they were made.
func (t *Table) Reports(ctx context.Context, deploymentID string) ([]checkreport.Report, error) {
	reports, err := query[checkreport.Report](ctx, t, reportPrefix+deploymentID)
	slices.SortStableFunc(reports, func(a, b checkreport.Report) int { return a.At.Compare(b.At) })
	return reports, err
}
