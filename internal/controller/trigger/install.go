package trigger

import "github.com/cutover/cutover/internal/install"

// InstallRequest is the call that terraform/install makes to the setup function.
type InstallRequest struct {
	Table install.Table     `json:"table"`
	Tags  map[string]string `json:"tags"`
	// CarryOn is the module's input of that name.
	CarryOn bool `json:"carry_on"`
	// Lifecycle is added by the AWS provider. Its action is create, update or delete.
	Lifecycle struct {
		Action string `json:"action"`
	} `json:"tf"`
}

func (InstallRequest) isTrigger() {}

func parseInstallRequest(payload []byte) Trigger {
	var request InstallRequest
	if bad := decode("request of terraform/install", payload, &request); bad != nil {
		return *bad
	}
	return request
}
