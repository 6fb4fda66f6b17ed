//! The model providers that a `model:` can name.

#[derive(Debug)]
pub struct Provider {
    /// What comes before the first `/` of a model.
    pub id: &'static str,
    pub wire: Wire,
    /// The root of its API, to which the wire format adds its own path.
    pub base_url: &'static str,
    /// The vendor's usual variable for the key. `NIKA_<ID>_API_KEY` takes precedence.
    pub key_variable: Option<&'static str>,
    /// Whether it runs on the user's own machine.
    pub local: bool,
    /// Names to suggest. Any other is passed on as written.
    pub models: &'static [&'static str],
}

/// The shape of a provider's requests and replies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    OpenAi,
    Anthropic,
    Gemini,
    /// Answers within the process.
    Mock,
}

pub fn provider(id: &str) -> Option<&'static Provider> {
    PROVIDERS.iter().find(|provider| provider.id == id)
}

/// Splits `provider/name`. The name may hold more slashes.
pub fn split_model(model: &str) -> Option<(&'static Provider, &str)> {
    let (id, name) = model.split_once('/').filter(|(_, name)| !name.is_empty())?;
    Some((provider(id)?, name))
}

pub const PROVIDERS: &[Provider] = &[
    Provider {
        id: "ollama",
        wire: Wire::OpenAi,
        base_url: "http://localhost:11434/v1",
        key_variable: None,
        local: true,
        models: &["qwen3.5:4b", "qwen3.5:9b", "llama3.2:3b"],
    },
    Provider {
        id: "lmstudio",
        wire: Wire::OpenAi,
        base_url: "http://localhost:1234/v1",
        key_variable: None,
        local: true,
        models: &[],
    },
    Provider {
        id: "llamacpp",
        wire: Wire::OpenAi,
        base_url: "http://localhost:8080/v1",
        key_variable: None,
        local: true,
        models: &[],
    },
    Provider {
        id: "localai",
        wire: Wire::OpenAi,
        base_url: "http://localhost:8080/v1",
        key_variable: None,
        local: true,
        models: &[],
    },
    Provider {
        id: "vllm",
        wire: Wire::OpenAi,
        base_url: "http://localhost:8000/v1",
        key_variable: None,
        local: true,
        models: &[],
    },
    Provider {
        id: "anthropic",
        wire: Wire::Anthropic,
        base_url: "https://api.anthropic.com/v1",
        key_variable: Some("ANTHROPIC_API_KEY"),
        local: false,
        models: &["claude-sonnet-4-6", "claude-haiku-4-5"],
    },
    Provider {
        id: "deepseek",
        wire: Wire::OpenAi,
        base_url: "https://api.deepseek.com",
        key_variable: Some("DEEPSEEK_API_KEY"),
        local: false,
        models: &["deepseek-chat", "deepseek-reasoner"],
    },
    Provider {
        id: "gemini",
        wire: Wire::Gemini,
        base_url: "https://generativelanguage.googleapis.com/v1beta",
        key_variable: Some("GEMINI_API_KEY"),
        local: false,
        models: &["gemini-2.5-flash", "gemini-2.5-pro"],
    },
    Provider {
        id: "groq",
        wire: Wire::OpenAi,
        base_url: "https://api.groq.com/openai/v1",
        key_variable: Some("GROQ_API_KEY"),
        local: false,
        models: &["llama-3.3-70b-versatile"],
    },
    Provider {
        id: "huggingface",
        wire: Wire::OpenAi,
        base_url: "https://router.huggingface.co/v1",
        key_variable: Some("HF_TOKEN"),
        local: false,
        models: &["Qwen/Qwen3.5-9B", "openai/gpt-oss-120b"],
    },
    Provider {
        id: "mistral",
        wire: Wire::OpenAi,
        base_url: "https://api.mistral.ai/v1",
        key_variable: Some("MISTRAL_API_KEY"),
        local: false,
        models: &[
            "mistral-large-latest",
            "mistral-medium-latest",
            "mistral-small-latest",
            "codestral-latest",
        ],
    },
    Provider {
        id: "moonshot",
        wire: Wire::OpenAi,
        base_url: "https://api.moonshot.ai/v1",
        key_variable: Some("MOONSHOT_API_KEY"),
        local: false,
        models: &["kimi-k3", "kimi-k2.6"],
    },
    Provider {
        id: "nvidia",
        wire: Wire::OpenAi,
        base_url: "https://integrate.api.nvidia.com/v1",
        key_variable: Some("NVIDIA_API_KEY"),
        local: false,
        models: &[
            "nvidia/nemotron-3-super-120b-a12b",
            "nvidia/nemotron-3-nano-30b-a3b",
        ],
    },
    Provider {
        id: "openai",
        wire: Wire::OpenAi,
        base_url: "https://api.openai.com/v1",
        key_variable: Some("OPENAI_API_KEY"),
        local: false,
        models: &["gpt-5.2", "gpt-5-mini", "gpt-5-nano"],
    },
    Provider {
        id: "openrouter",
        wire: Wire::OpenAi,
        base_url: "https://openrouter.ai/api/v1",
        key_variable: Some("OPENROUTER_API_KEY"),
        local: false,
        models: &["meta-llama/llama-3.1-70b-instruct", "deepseek/deepseek-r1"],
    },
    Provider {
        id: "xai",
        wire: Wire::OpenAi,
        base_url: "https://api.x.ai/v1",
        key_variable: Some("XAI_API_KEY"),
        local: false,
        models: &["grok-4"],
    },
    Provider {
        id: "mock",
        wire: Wire::Mock,
        base_url: "",
        key_variable: None,
        local: true,
        models: &["echo", "mock-error", "mock-json", "mock-streaming"],
    },
];
