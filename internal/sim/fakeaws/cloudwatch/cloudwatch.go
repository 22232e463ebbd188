// Package cloudwatch stores and describes metric alarms. It has no metrics, so no alarm ever fires.
package cloudwatch

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// Service is the simulated CloudWatch.
type Service struct {
	cloud  *cloud.Cloud
	alarms map[string]alarm
}

type alarm struct {
	AlarmName, AlarmArn, StateValue, ComparisonOperator string
	EvaluationPeriods                                   int
	Threshold                                           float64
	ActionsEnabled                                      *bool           `json:",omitempty"`
	AlarmDescription, TreatMissingData                  string          `json:",omitempty"`
	Namespace, MetricName, Statistic                    string          `json:",omitempty"`
	Period                                              int             `json:",omitempty"`
	Dimensions, Metrics, AlarmActions                   json.RawMessage `json:",omitempty"`
}

// New returns a service with no alarms.
func New(c *cloud.Cloud) *Service { return &Service{cloud: c, alarms: map[string]alarm{}} }

// API returns the operations that the gateway serves for CloudWatch, in the CBOR protocol.
func (s *Service) API() wire.API {
	api := wire.NewJSON(s.cloud)
	wire.HandleJSON(api, "PutMetricAlarm", s.putMetricAlarm)
	wire.HandleJSON(api, "DescribeAlarms", s.describeAlarms)
	wire.HandleJSON(api, "DeleteAlarms", s.deleteAlarms)
	wire.HandleJSON(api, "ListTagsForResource", wire.NoTags)
	return wire.CBOR{JSON: api}
}

func (s *Service) putMetricAlarm(in alarm) (out struct{}, _ error) {
	if in.AlarmName == "" || (in.MetricName == "") == (in.Metrics == nil) {
		return out, wire.Errorf("ValidationError", "An alarm needs a name, and either MetricName or Metrics.")
	}
	in.AlarmArn, in.StateValue = s.cloud.ARN("cloudwatch", "alarm:"+in.AlarmName), "INSUFFICIENT_DATA"
	s.alarms[in.AlarmName] = in
	return out, nil
}

func (s *Service) deleteAlarms(in struct{ AlarmNames []string }) (out struct{}, _ error) {
	for _, name := range in.AlarmNames {
		delete(s.alarms, name)
	}
	return out, nil
}

type describeOutput struct {
	MetricAlarms []alarm `json:",omitempty"`
	NextToken    string  `json:",omitempty"`
}

func (s *Service) describeAlarms(in struct {
	AlarmNames                 []string
	AlarmNamePrefix, NextToken string
	MaxRecords                 int
}) (out describeOutput, _ error) {
	if in.MaxRecords < 0 || in.MaxRecords > 100 {
		return out, wire.Errorf("ValidationError", "MaxRecords must be from 1 to 100.")
	}
	out.MetricAlarms, out.NextToken = wire.Page(s.alarms, func(a alarm) bool {
		return strings.HasPrefix(a.AlarmName, in.AlarmNamePrefix) && (len(in.AlarmNames) == 0 || slices.Contains(in.AlarmNames, a.AlarmName))
	}, in.NextToken, cmp.Or(in.MaxRecords, 50))
	return out, nil
}
