// Package secrets simulates reading from Secrets Manager and SSM Parameter Store.
package secrets

import (
	"strings"

	"github.com/cutover/cutover/internal/sim/cloud"
	"github.com/cutover/cutover/internal/sim/wire"
)

type secret struct {
	ARN, Name, SecretString string
}

// Manager returns Secrets Manager, with CreateSecret and GetSecretValue. With the lock held, arnOf
// gives a secret's full ARN, or "".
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
	wire.HandleJSON(api, "GetSecretValue", func(in struct {
		ID string `json:"SecretId"`
	}) (*secret, error) {
		if secrets[in.ID] == nil {
			return nil, wire.Errorf("ResourceNotFoundException", "Secrets Manager can't find the specified secret.")
		}
		return secrets[in.ID], nil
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

// Parameters returns SSM, with PutParameter and GetParameter.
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
	return api
}
