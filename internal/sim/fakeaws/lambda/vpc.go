package lambda

import (
	"net/http"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const (
	maxIdle = 14 * 24 * time.Hour
	// restoreTime is how long an Inactive function takes to become Active. AWS says only "several minutes".
	restoreTime = 3 * time.Minute
)

// vpcAttachment tracks whether Lambda has reclaimed an idle function's network resources. The cloud's lock guards it.
type vpcAttachment struct{ lastInvoked, activeAt time.Time }

// admit rejects the invocation that finds the function Inactive, and any invocation that arrives while the function is
// Pending afterwards.
func (v *vpcAttachment) admit(now time.Time) error {
	if v == nil {
		return nil
	}
	idle := now.Sub(v.lastInvoked)
	switch v.lastInvoked = now; {
	case idle >= maxIdle:
		v.activeAt = now.Add(restoreTime)
		return &wire.Error{Status: http.StatusBadGateway, Code: "ResourceNotReadyException", Message: "Resources for function are being restored."}
	case now.Before(v.activeAt):
		return &wire.Error{Status: http.StatusConflict, Code: "ResourceConflictException", Message: "The operation cannot be performed at this time. The function is currently in the following state: Pending"}
	}
	return nil
}

// AddIdleTime makes a function in a VPC behave as if it had gone d longer without an invocation.
func (s *Service) AddIdleTime(name string, d time.Duration) {
	s.cloud.Lock()
	defer s.cloud.Unlock()
	if f := s.functions[name]; f != nil && f.vpc != nil {
		f.vpc.lastInvoked = f.vpc.lastInvoked.Add(-d)
	}
}
