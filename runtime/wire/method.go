package wire

import "github.com/mark3labs/mcp-go/mcp"

// The methods that aura acts on, as plain strings.
const (
	Initialize       = string(mcp.MethodInitialize)
	Initialized      = "notifications/initialized"
	Discover         = string(mcp.MethodServerDiscover)
	Ping             = string(mcp.MethodPing)
	ListTools        = string(mcp.MethodToolsList)
	CallTool         = string(mcp.MethodToolsCall)
	ListPrompts      = string(mcp.MethodPromptsList)
	GetPrompt        = string(mcp.MethodPromptsGet)
	ListResources    = string(mcp.MethodResourcesList)
	ListTemplates    = string(mcp.MethodResourcesTemplatesList)
	ReadResource     = string(mcp.MethodResourcesRead)
	Subscribe        = "resources/subscribe"
	Unsubscribe      = "resources/unsubscribe"
	Complete         = string(mcp.MethodCompletionComplete)
	SetLevel         = string(mcp.MethodSetLogLevel)
	Listen           = string(mcp.MethodSubscriptionsListen)
	ListRoots        = string(mcp.MethodListRoots)
	Sample           = string(mcp.MethodSamplingCreateMessage)
	Elicit           = string(mcp.MethodElicitationCreate)
	Acknowledged     = "notifications/subscriptions/acknowledged"
	Cancelled        = "notifications/cancelled"
	Progress         = "notifications/progress"
	Log              = "notifications/message"
	ToolsChanged     = string(mcp.MethodNotificationToolsListChanged)
	PromptsChanged   = string(mcp.MethodNotificationPromptsListChanged)
	ResourcesChanged = string(mcp.MethodNotificationResourcesListChanged)
	ResourceUpdated  = string(mcp.MethodNotificationResourceUpdated)
	RootsChanged     = string(mcp.MethodNotificationRootsListChanged)
)

// Severity ranks a log level, from 1 for "debug". What is no level gives 0.
func Severity(level string) int {
	for i, known := range [...]string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"} {
		if level == known {
			return i + 1
		}
	}
	return 0
}
