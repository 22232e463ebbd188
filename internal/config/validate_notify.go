package config

import "strings"

const maxHistoryDays = 3650

var topicName = nameRule{"topic name", "-_", 256}

func (l *loader) validateNotify(n *Notify) {
	if n == nil || !l.Has(n) {
		return
	}
	topic := &n.SNSTopic
	if l.Missing(topic) {
		l.Reportf(n, `notify lacks "sns_topic"; add the topic's ARN, or remove notify`)
	}
	if !l.Has(topic) {
		return
	}
	a, err := parseARN(*topic, "sns", "", "NAME")
	switch {
	case strings.Contains(*topic, "${"):
		l.Reportf(topic, "%s", topicName.errorMessage(*topic))
	case err != nil || !isARN(*topic):
		// parseARN's own error suggests a bare name, which is not valid for a topic.
		partition, region := "aws", "REGION"
		if parts := strings.Split(*topic, ":"); len(parts) > 3 && isRegion(parts[3]) {
			partition, region = partitionOf(parts[3]), parts[3]
		}
		l.Reportf(topic, "%s is not an SNS topic's ARN; write arn:%s:sns:%s:ACCOUNT:NAME", quote(*topic), partition, region)
	case strings.Contains(a.resource, ":"):
		l.Reportf(topic, "this is a subscription's ARN; write its topic's, %s", quote((*topic)[:strings.LastIndexByte(*topic, ':')]))
	case strings.HasSuffix(a.resource, ".fifo"):
		l.Reportf(topic, "%s is a FIFO topic, which delivers only to queues; name a standard topic", quote(a.resource))
	case !topicName.allows(a.resource):
		l.Reportf(topic, "%s", topicName.errorMessage(a.resource))
	default:
		// Any account and region are allowed, because one topic may serve several installations.
		l.validateLocation(topic, arn{partition: a.partition})
	}
}

func (l *loader) validateHistoryDays(days *int) {
	if l.Has(days) && (*days < 1 || *days > maxHistoryDays) {
		l.Reportf(days, "history_days is %d; write from 1 to %d", *days, maxHistoryDays)
	}
}
