package awsapi

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/lib/role"
)

// Roles assumes the role that a call's context names, and keeps each session until it expires.
type Roles struct {
	own         aws.Config
	sessionName string

	mu       sync.Mutex
	sessions map[role.Role]*aws.CredentialsCache
}

// NewRoles returns Roles that assumes with the config's credentials. The session's name must be the function's own, because
// cutover recognizes its launch template versions by the name of their creator.
func NewRoles(own aws.Config, sessionName string) *Roles {
	return &Roles{own: own, sessionName: sessionName, sessions: map[role.Role]*aws.CredentialsCache{}}
}

// ForWrites returns a config that makes every call but a read as the context's role.
func (r *Roles) ForWrites() aws.Config {
	return r.config(func(ctx context.Context) bool { return !isRead(ctx) })
}

// ForAllCalls returns a config that makes every call as the context's role.
func (r *Roles) ForAllCalls() aws.Config { return r.config(AllCalls) }

// As returns a config that makes every call as one role.
func (r *Roles) As(wanted role.Role) aws.Config {
	cfg := r.own
	cfg.Credentials = aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) { return r.credentials(ctx, wanted) })
	return cfg
}

func (r *Roles) config(needsRole func(context.Context) bool) aws.Config {
	cfg := r.own
	cfg.Credentials = aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		if wanted, ok := role.From(ctx); ok && needsRole(ctx) {
			return r.credentials(ctx, wanted)
		}
		return r.own.Credentials.Retrieve(ctx)
	})
	return cfg
}

// Assume gets a session of the context's role before any call needs it. It does nothing if the context has no role.
func (r *Roles) Assume(ctx context.Context) (err error) {
	if wanted, ok := role.From(ctx); ok {
		_, err = r.credentials(ctx, wanted)
	}
	return err
}

func (r *Roles) credentials(ctx context.Context, wanted role.Role) (aws.Credentials, error) {
	if wanted.ARN == "" {
		return aws.Credentials{}, fmt.Errorf("%w: the service registered none", fault.ErrNoRole)
	}
	credentials, err := r.session(wanted).Retrieve(ctx)
	if err != nil {
		// The SDK's cache would repeat a denial without asking STS, though a new role may have spread by the next try.
		r.mu.Lock()
		delete(r.sessions, wanted)
		r.mu.Unlock()
		// STS's error becomes text, or its code would pass for the answer to the call that needed the role.
		return credentials, fmt.Errorf("%w: %s", fault.ErrNoRole, Wrap(err, "assume %s", wanted.ARN).Error())
	}
	return credentials, nil
}

func (r *Roles) session(wanted role.Role) *aws.CredentialsCache {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sessions[wanted] == nil {
		provider := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(r.own), wanted.ARN, func(o *stscreds.AssumeRoleOptions) {
			// An hour is the most that a session gets when a role assumes it.
			if o.RoleSessionName, o.Duration = r.sessionName, time.Hour; wanted.ExternalID != "" {
				o.ExternalID = &wanted.ExternalID
			}
		})
		r.sessions[wanted] = aws.NewCredentialsCache(provider, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 5 * time.Minute })
	}
	return r.sessions[wanted]
}

// CallerName returns the name of the user or session in a caller's ARN, or is empty if AWS gave none.
func CallerName(arn *string) string {
	text := aws.ToString(arn)
	return text[strings.LastIndexAny(text, ":/")+1:]
}
