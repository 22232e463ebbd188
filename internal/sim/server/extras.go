package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/sim/fakeaws/lambda"
)

const secretValue = "made-up-secret"

// createSecrets stores each under the very text that the config has for it, which serves for another
// account's ARN too.
func (p *Server) createSecrets(ctx context.Context) error {
	members := map[config.Secret]map[string]string{}
	for _, service := range p.Services {
		for _, secret := range service.config.Secrets {
			whole := config.Secret{SecretsManager: secret.SecretsManager, SSM: secret.SSM}
			if members[whole] == nil {
				members[whole] = map[string]string{}
			}
			if secret.Key != "" {
				members[whole][secret.Key] = secretValue
			}
		}
	}
	values := map[config.Secret]string{}
	// One service may name a secret that another gives by ARN. Names go first, so that an ARN keeps its own value.
	for _, byARN := range []bool{false, true} {
		for secret, keys := range members {
			if strings.HasPrefix(secret.SecretsManager+secret.SSM, "arn:") != byARN {
				continue
			}
			values[secret] = secretValue
			if len(keys) > 0 {
				object, _ := json.Marshal(keys) // strings always marshal
				values[secret] = string(object)
			}
			if err := p.createSecret(ctx, secret, values[secret]); err != nil {
				return err
			}
		}
	}
	p.secrets = map[string]map[string]string{}
	for _, service := range p.Services {
		p.secrets[service.Name] = map[string]string{}
		for name, secret := range service.config.Secrets {
			p.secrets[service.Name][name] = cmp.Or(values[secret], secretValue)
		}
	}
	return nil
}

func (p *Server) createSecret(ctx context.Context, secret config.Secret, value string) (err error) {
	if secret.SSM != "" {
		_, err = ssm.NewFromConfig(p.box.User).PutParameter(ctx, &ssm.PutParameterInput{Name: &secret.SSM, Value: &value, Type: ssmtypes.ParameterTypeSecureString})
		return err
	}
	_, err = secretsmanager.NewFromConfig(p.box.User).CreateSecret(ctx, &secretsmanager.CreateSecretInput{Name: &secret.SecretsManager, SecretString: &value})
	return err
}

// createTopic borrows the topic's account and region for a moment, while nothing else runs.
func (p *Server) createTopic(ctx context.Context) error {
	if p.config.Notify == nil {
		return nil
	}
	topic, c := parseARN(p.config.Notify.SNSTopic), p.box.Cloud
	swap := func() {
		c.Lock()
		defer c.Unlock()
		c.Account, topic.AccountID, c.Region, topic.Region = topic.AccountID, c.Account, topic.Region, c.Region
	}
	swap()
	defer swap()
	_, err := sns.NewFromConfig(p.box.User).CreateTopic(ctx, &sns.CreateTopicInput{Name: &topic.Resource})
	return err
}

// createFunctions makes one for each that a check names, however it is named.
func (p *Server) createFunctions(context.Context) error {
	var references []string
	for _, service := range p.Services {
		for _, check := range service.config.Checks {
			if check.Lambda != "" && !slices.Contains(references, check.Lambda) {
				references = append(references, check.Lambda)
			}
		}
	}
	for i, reference := range references {
		name := reference
		if strings.Contains(reference, ":") {
			name = fmt.Sprintf("simulated-check-%d", i+1)
			p.box.Lambda.Alias(reference, name)
		}
		err := p.box.RegisterFunction(lambda.Function{Name: name, Handler: func(ctx context.Context, payload []byte) ([]byte, error) {
			return p.check(ctx, reference, payload)
		}})
		if err != nil {
			return err
		}
	}
	return nil
}

// check answers for a check's function.
func (p *Server) check(ctx context.Context, function string, payload []byte) ([]byte, error) {
	var call struct {
		Service    string      `json:"service"`
		Deployment string      `json:"deployment_id"`
		When       config.When `json:"when"`
	}
	err := json.Unmarshal(payload, &call)
	service := p.service(call.Service)
	if err != nil || service == nil {
		return nil, errors.New("the payload is not the hook's")
	}
	instance, found, err := service.platform.instance(ctx, service, func(t task) bool { return t.deployment == call.Deployment })
	if err != nil || !found {
		return nil, cmp.Or(err, errors.New("the deployment has no task"))
	}
	return service.program.Reply(function, call.When, instance), nil
}
