package ecs

import (
	"encoding/json"
	"slices"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

type revisionView struct {
	launchSettings
	ARN        string           `json:"serviceRevisionArn"`
	ServiceARN string           `json:"serviceArn"`
	ClusterARN string           `json:"clusterArn"`
	CreatedAt  wire.Epoch       `json:"createdAt"`
	Registries json.RawMessage  `json:"serviceRegistries"`
	Images     []containerImage `json:"containerImages"`
	Resolved   struct {
		LoadBalancers []resolvedBalancer `json:"loadBalancers"`
	} `json:"resolvedConfiguration,omitzero"`
}

type containerImage struct {
	Name  string `json:"containerName"`
	Image string `json:"image"`
}

type resolvedBalancer struct {
	TargetGroupARN string `json:"targetGroupArn"`
	ProductionRule string `json:"productionListenerRule,omitempty"`
}

func (d *deployment) revision() revisionView {
	svc := d.replicas.service
	view := revisionView{
		launchSettings: d.requested, ARN: d.revisionARN(), ServiceARN: svc.ARN, ClusterARN: svc.ClusterARN, CreatedAt: d.createdAt, Registries: d.registries,
	}
	view.PlatformVersion = d.replicas.PlatformVersion
	for _, c := range d.replicas.definition.ContainerDefinitions {
		view.Images = append(view.Images, containerImage{c.Name, c.Image})
	}
	if !d.groupsChosen {
		return view
	}
	for _, balancer := range d.replicas.LoadBalancers {
		resolved := resolvedBalancer{TargetGroupARN: balancer.TargetGroupARN}
		if balancer.Advanced != nil {
			resolved.ProductionRule = balancer.Advanced.ProductionRule
		}
		view.Resolved.LoadBalancers = append(view.Resolved.LoadBalancers, resolved)
	}
	return view
}

type describeRevisionsOutput struct {
	Revisions []revisionView `json:"serviceRevisions"`
	Failures  []failure      `json:"failures"`
}

func (s *Service) describeServiceRevisions(in struct{ ServiceRevisionARNs []string }) (describeRevisionsOutput, error) {
	out := describeRevisionsOutput{[]revisionView{}, []failure{}}
	if err := checkBatch("serviceRevisionArns", in.ServiceRevisionARNs, maxDeploymentBatch); err != nil {
		return out, err
	}
	for _, arn := range in.ServiceRevisionARNs {
		svc, err := s.owningService("service-revision", arn)
		if err != nil {
			return out, err
		}
		if i := slices.IndexFunc(svc.revisions, func(d *deployment) bool { return d.revisionARN() == arn }); i >= 0 {
			out.Revisions = append(out.Revisions, svc.revisions[i].revision())
		} else {
			out.Failures = append(out.Failures, s.missing("", arn))
		}
	}
	return out, nil
}
