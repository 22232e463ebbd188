package cloudwatch

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

type dashboard struct{ DashboardName, DashboardArn, DashboardBody string }

func (s *Service) putDashboard(in struct {
	dashboard
	Tags json.RawMessage
}) (out struct{}, _ error) {
	in.DashboardArn = fmt.Sprintf("arn:%s:cloudwatch::%s:dashboard/%s", s.cloud.Partition, s.cloud.Account, in.DashboardName)
	if _, exists := s.dashboards[in.DashboardName]; !exists {
		s.tags[in.DashboardArn] = in.Tags
	}
	s.dashboards[in.DashboardName] = in.dashboard
	return out, nil
}

func (s *Service) getDashboard(in struct{ DashboardName string }) (dashboard, error) {
	found, exists := s.dashboards[in.DashboardName]
	if !exists {
		return found, &wire.Error{Status: http.StatusNotFound, Code: "ResourceNotFound", Message: "Dashboard " + in.DashboardName + " does not exist"}
	}
	return found, nil
}

func (s *Service) deleteDashboards(in struct{ DashboardNames []string }) (out struct{}, _ error) {
	for _, name := range in.DashboardNames {
		delete(s.dashboards, name)
	}
	return out, nil
}
