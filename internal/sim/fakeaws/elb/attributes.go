package elb

import (
	"strconv"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const (
	deletionProtection  = "deletion_protection.enabled"
	deregistrationDelay = "deregistration_delay.timeout_seconds"
)

type attributesInput struct {
	LoadBalancer string `query:"LoadBalancerArn"`
	TargetGroup  string `query:"TargetGroupArn"`
	Listener     string `query:"ListenerArn"`
	Attributes   keyValues
}

type attributesOutput struct{ Attributes keyValues }

func (s *Service) handleAttributes() {
	s.handleAttributesOf("LoadBalancer", func(in attributesInput) (*resource, error) { return s.balancers.resource(in.LoadBalancer) })
	s.handleAttributesOf("TargetGroup", func(in attributesInput) (*resource, error) { return s.groups.resource(in.TargetGroup) })
	s.handleAttributesOf("Listener", func(in attributesInput) (*resource, error) { return s.listeners.resource(in.Listener) })
}

// handleAttributesOf adds the Modify and Describe calls for one kind of resource's attributes. They accept unknown
// keys, because AWS adds keys faster than the lists below follow.
func (s *Service) handleAttributesOf(noun string, find func(attributesInput) (*resource, error)) {
	apply := func(in attributesInput) (attributesOutput, error) {
		r, err := find(in)
		if err != nil {
			return attributesOutput{}, err
		}
		r.attributes = merged(r.attributes, in.Attributes)
		return attributesOutput{r.attributes}, nil
	}
	wire.HandleQuery(s.api, "Modify"+noun+"Attributes", apply)
	wire.HandleQuery(s.api, "Describe"+noun+"Attributes", func(in attributesInput) (attributesOutput, error) {
		in.Attributes = nil
		return apply(in)
	})
}

func balancerAttributes(b balancerSettings) keyValues {
	common := keyValues{
		{"access_logs.s3.enabled", "false"},
		{"access_logs.s3.bucket", ""},
		{"access_logs.s3.prefix", ""},
		{deletionProtection, "false"},
		{"load_balancing.cross_zone.enabled", strconv.FormatBool(b.Type == application)},
		{"zonal_shift.config.enabled", "false"},
	}
	if b.Type == network {
		return append(common, keyValues{
			{"dns_record.client_routing_policy", "any_availability_zone"},
			{"secondary_ips.auto_assigned.per_subnet", "0"},
		}...)
	}
	return append(common, keyValues{
		{"client_keep_alive.seconds", "3600"},
		{"connection_logs.s3.enabled", "false"},
		{"connection_logs.s3.bucket", ""},
		{"connection_logs.s3.prefix", ""},
		{"health_check_logs.s3.enabled", "false"},
		{"health_check_logs.s3.bucket", ""},
		{"health_check_logs.s3.prefix", ""},
		{"idle_timeout.timeout_seconds", "60"},
		{"routing.http.desync_mitigation_mode", "defensive"},
		{"routing.http.drop_invalid_header_fields.enabled", "false"},
		{"routing.http.preserve_host_header.enabled", "false"},
		{"routing.http.x_amzn_tls_version_and_cipher_suite.enabled", "false"},
		{"routing.http.xff_client_port.enabled", "false"},
		{"routing.http.xff_header_processing.mode", "append"},
		{"routing.http2.enabled", "true"},
		{"waf.fail_open.enabled", "false"},
	}...)
}

func groupAttributes(g groupSettings) keyValues {
	if g.TargetType == "lambda" {
		return keyValues{{"lambda.multi_value_headers.enabled", "false"}}
	}
	common := keyValues{
		{deregistrationDelay, "300"},
		{"load_balancing.cross_zone.enabled", "use_load_balancer_configuration"},
		{"stickiness.enabled", "false"},
		{"target_group_health.dns_failover.minimum_healthy_targets.count", "1"},
		{"target_group_health.dns_failover.minimum_healthy_targets.percentage", "off"},
		{"target_group_health.unhealthy_state_routing.minimum_healthy_targets.count", "1"},
		{"target_group_health.unhealthy_state_routing.minimum_healthy_targets.percentage", "off"},
	}
	if !isHTTP(g.Protocol) {
		return append(common, keyValues{
			{"deregistration_delay.connection_termination.enabled", strconv.FormatBool(!isStream(g.Protocol))},
			{"preserve_client_ip.enabled", strconv.FormatBool(g.TargetType != "ip" || !isStream(g.Protocol))},
			{"proxy_protocol_v2.enabled", "false"},
			{"stickiness.type", "source_ip"},
			{"target_health_state.unhealthy.connection_termination.enabled", "true"},
			{"target_health_state.unhealthy.draining_interval_seconds", "0"},
		}...)
	}
	return append(common, keyValues{
		{"load_balancing.algorithm.type", "round_robin"},
		{"load_balancing.algorithm.anomaly_mitigation", "off"},
		{"slow_start.duration_seconds", "0"},
		{"stickiness.type", "lb_cookie"},
		{"stickiness.lb_cookie.duration_seconds", "86400"},
		{"stickiness.app_cookie.cookie_name", ""},
		{"stickiness.app_cookie.duration_seconds", "86400"},
	}...)
}

func listenerAttributes(protocol string) keyValues {
	if !isHTTP(protocol) {
		return keyValues{{"tcp.idle_timeout.seconds", "350"}}
	}
	attributes := keyValues{{"routing.http.response.server.enabled", "true"}}
	for _, header := range []string{
		"access_control_allow_credentials", "access_control_allow_headers", "access_control_allow_methods",
		"access_control_allow_origin", "access_control_expose_headers", "access_control_max_age",
		"content_security_policy", "strict_transport_security", "x_content_type_options", "x_frame_options",
	} {
		attributes = append(attributes, keyValue{Key: "routing.http.response." + header + ".header_value"})
	}
	return attributes
}
