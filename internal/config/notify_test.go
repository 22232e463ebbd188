package config_test

import (
	"fmt"
	"testing"
)

func TestATopicMayBeAnywhereInThePartition(t *testing.T) {
	for _, topic := range []string{"arn:aws:sns:eu-west-1:012345678901:deploys", "arn:aws:sns:us-east-1:999988887777:all_deploys"} {
		if got := parse(t, sample(t, "format: 1", "notify: {sns_topic: "+topic+"}")).Notify.SNSTopic; got != topic {
			t.Errorf("%s became %s", topic, got)
		}
	}
}

func TestAWrongTopicGetsItsFix(t *testing.T) {
	const sns = "arn:aws:sns:eu-west-1:012345678901:"
	for topic, want := range map[string]string{
		"deploys":      `3:14: "deploys" is not an SNS topic's ARN; write arn:aws:sns:REGION:ACCOUNT:NAME`,
		"${TOPIC}":     "are not expanded",
		sns + "a.fifo": "is a FIFO topic",
		sns + "a:1f2e": `write its topic's, "` + sns + `a"`,
		sns + "a*":     "is not a valid topic name",

		"urn:aws:sns:eu-west-1:012345678901:a":     "is not an SNS topic's ARN",
		"arn:aws:sqs:eu-west-1:012345678901:a":     "is not an SNS topic's ARN",
		"arn:aws:sns:cn-north-1:012345678901:a":    "write arn:aws-cn:sns:cn-north-1:",
		"arn:aws-cn:sns:cn-north-1:012345678901:a": "this is in partition aws-cn, but line 6 puts the installation in aws",
	} {
		t.Run(topic, func(t *testing.T) { wantProblem(t, sample(t, "format: 1", "notify:\n  sns_topic: "+topic), want) })
	}
	wantProblem(t, sample(t, "format: 1", "notify: {}"), `notify lacks "sns_topic"`)
}

func TestHistoryIsKeptFromADayToTenYears(t *testing.T) {
	with := func(days int) string { return sample(t, "format: 1", fmt.Sprint("history_days: ", days)) }
	for _, days := range []int{1, 3650} {
		if got := parse(t, with(days)).HistoryDays; got != days {
			t.Errorf("%d became %d", days, got)
		}
	}
	for _, days := range []int{-1, 0, 3651} {
		wantProblem(t, with(days), "write from 1 to 3650")
	}
}
