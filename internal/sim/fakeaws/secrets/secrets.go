// Package secrets simulates reading from Secrets Manager and SSM Parameter Store.
package secrets

import (
	"strings"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

type secret struct {
	ARN, Name    string
	SecretString string      `json:",omitempty"`
	DeletedDate  *wire.Epoch `json:",omitempty"`
}

type secretInput struct {
	ID string `json:"SecretId"`
}

// Manager returns the Secrets Manager API, in which a deleted secret stays scheduled for deletion forever. It also
// returns arnOf, which gives a secret's full ARN or "", and must be called with the cloud's lock held.
func Manager(c *cloud.Cloud) (_ wire.API, arnOf func(id string) string) {
	api, secrets := wire.NewJSON(c), map[string]*secret{}
	wire.HandleJSON(api, "CreateSecret", func(in secret) (secret, error) {
		if secrets[in.Name] != nil {
			return secret{}, wire.Errorf("ResourceExistsException", "The secret %s already exists.", in.Name)
		}
		partial := c.ARN("secretsmanager", "secret:"+in.Name)
		in.ARN = partial + "-" + c.ID(cloud.Upper, 6)
		secrets[in.Name], secrets[partial], secrets[in.ARN] = &in, &in, &in
		return secret{ARN: in.ARN, Name: in.Name}, nil
	})
	handle := func(operation string, act func(*secret) (secret, error)) {
		wire.HandleJSON(api, operation, func(in secretInput) (secret, error) {
			if secrets[in.ID] == nil {
				return secret{}, wire.Errorf("ResourceNotFoundException", "Secrets Manager can't find the specified secret.")
			}
			return act(secrets[in.ID])
		})
	}
	handle("GetSecretValue", func(s *secret) (secret, error) {
		if s.DeletedDate != nil {
			return secret{}, wire.Errorf("InvalidRequestException", "You can't perform this operation on the secret because it was marked for deletion.")
		}
		return *s, nil
	})
	handle("DescribeSecret", func(s *secret) (secret, error) {
		return secret{ARN: s.ARN, Name: s.Name, DeletedDate: s.DeletedDate}, nil
	})
	handle("DeleteSecret", func(s *secret) (secret, error) {
		s.DeletedDate = &wire.Epoch{Time: c.Now()}
		return secret{ARN: s.ARN, Name: s.Name}, nil
	})
	return api, func(id string) string {
		if found := secrets[id]; found != nil {
			return found.ARN
		}
		return ""
	}
}

type parameter struct {
	Name, Type, Value string
}

// Parameters returns the SSM Parameter Store API. Its parameters have no tags.
func Parameters(c *cloud.Cloud) wire.API {
	api, parameters := wire.NewJSON(c), map[string]parameter{}
	wire.HandleJSON(api, "PutParameter", func(in parameter) (struct{}, error) {
		parameters[in.Name] = in
		parameters[c.ARN("ssm", "parameter/"+strings.TrimPrefix(in.Name, "/"))] = in
		return struct{}{}, nil
	})
	wire.HandleJSON(api, "GetParameter", func(in struct {
		Name           string
		WithDecryption bool
	}) (out struct{ Parameter parameter }, _ error) {
		found, ok := parameters[in.Name]
		if !ok {
			return out, wire.Errorf("ParameterNotFound", "")
		}
		if found.Type == "SecureString" && !in.WithDecryption {
			found.Value = c.ID(cloud.Upper, 64)
		}
		out.Parameter = found
		return out, nil
	})
	wire.HandleJSON(api, "ListTagsForResource", func(in struct{ ResourceType, ResourceID string }) (struct{}, error) {
		// A parameter that was stored under another region's ARN matches too, because the simulator's one region stands
		// for all.
		for key := range parameters {
			if in.ResourceType == "Parameter" && strings.HasSuffix(key, ":parameter/"+strings.TrimPrefix(in.ResourceID, "/")) {
				return struct{}{}, nil
			}
		}
		return struct{}{}, wire.Errorf("InvalidResourceId", "")
	})
	return api
}
