package ecs

import (
	"encoding/json"
	"slices"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

type revisionView struct {
	launch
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
	svc := d.fleet.service
	view := revisionView{
		launch: d.asked, ARN: d.revisionARN(), ServiceARN: svc.ARN, ClusterARN: svc.ClusterARN, CreatedAt: d.createdAt, Registries: d.registries,
	}
	view.PlatformVersion = d.fleet.PlatformVersion
	for _, c := range d.fleet.definition.ContainerDefinitions {
		view.Images = append(view.Images, containerImage{c.Name, c.Image})
	}
	if !d.placed {
		return view
	}
	for _, balancer := range d.fleet.LoadBalancers {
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

func (s *Service) describeRevisions(in struct{ ServiceRevisionARNs []string }) (describeRevisionsOutput, error) {
	out := describeRevisionsOutput{[]revisionView{}, []failure{}}
	if err := checkBatch("serviceRevisionArns", in.ServiceRevisionARNs, maxRolloutBatch); err != nil {
		return out, err
	}
	for _, arn := range in.ServiceRevisionARNs {
		svc, err := s.owner("service-revision", arn)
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
