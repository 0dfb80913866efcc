//! Builds the requests and parses the replies of OpenAI's chat completions API and Anthropic's messages API.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::limits;
use crate::record::vocabulary;

vocabulary! {
    Protocol {
        OpenAi = "openai",
        Anthropic = "anthropic",
    }
}

/// What a model is asked.
pub struct Question {
    /// The system prompt.
    pub instructions: &'static str,
    pub text: String,
    /// The JSON Schema of the answer, for servers that can enforce one.
    pub schema: Value,
}

/// A model's answer, with the tokens that the server counted.
pub struct Reply {
    pub text: String,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    /// The answer stops early, because it reached the limit of tokens.
    pub is_cut: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Usage {
    #[serde(alias = "prompt_tokens")]
    input_tokens: Option<u64>,
    #[serde(alias = "completion_tokens")]
    output_tokens: Option<u64>,
}

#[derive(Deserialize)]
struct OpenAiReply {
    choices: Vec<Choice>,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Choice {
    message: TextBlock,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct AnthropicReply {
    content: Vec<TextBlock>,
    stop_reason: Option<String>,
    usage: Option<Usage>,
}

/// A message of OpenAI, or a content block of Anthropic.
#[derive(Deserialize)]
struct TextBlock {
    #[serde(alias = "content")]
    text: Option<String>,
}

impl Protocol {
    /// Returns the URL to post to. The endpoint may be a host, the base of the API, or the whole address.
    pub(super) fn url(self, endpoint: &str) -> String {
        let (base, query) = endpoint.split_at(endpoint.find('?').unwrap_or(endpoint.len()));
        let base = base.trim_end_matches('/');
        let (route, has_version) = match self {
            Self::OpenAi => ("/chat/completions", base.matches('/').count() > 2),
            Self::Anthropic => ("/messages", base.ends_with("/v1")),
        };
        if base.ends_with(route) {
            return format!("{base}{query}");
        }
        format!("{base}{}{route}{query}", if has_version { "" } else { "/v1" })
    }

    /// Returns the headers that carry the key and the version of the API.
    pub(super) fn headers(self, key: Option<&str>) -> Vec<(&'static str, String)> {
        let version = ("anthropic-version", "2023-06-01".to_owned());
        match (self, key) {
            (Self::OpenAi, Some(key)) => vec![("authorization", format!("Bearer {key}"))],
            (Self::OpenAi, None) => Vec::new(),
            (Self::Anthropic, Some(key)) => vec![("x-api-key", key.to_owned()), version],
            (Self::Anthropic, None) => vec![version],
        }
    }

    /// Returns the body of a request. With `is_plain`, it leaves out the newer fields of OpenAI's API.
    pub(super) fn body(self, model: &str, question: &Question, is_plain: bool) -> String {
        let tokens = limits::MODEL_TOKENS;
        let user = json!({"role": "user", "content": question.text});
        let messages = json!([{"role": "system", "content": question.instructions}, user]);
        let format = json!({"type": "json_schema", "json_schema": {"name": "answer", "strict": true, "schema": question.schema}});
        match self {
            Self::Anthropic => json!({"model": model, "max_tokens": tokens, "system": question.instructions, "messages": [user]}),
            Self::OpenAi if is_plain => json!({"model": model, "max_tokens": tokens, "messages": messages}),
            Self::OpenAi => json!({"model": model, "max_completion_tokens": tokens, "messages": messages, "response_format": format}),
        }
        .to_string()
    }

    /// Parses the body of a successful response, or returns `None` if it is not of this protocol.
    pub(super) fn reply(self, body: &str) -> Option<Reply> {
        let (text, stop, usage) = match self {
            Self::OpenAi => {
                let OpenAiReply { choices, usage } = serde_json::from_str(body).ok()?;
                let choice = choices.into_iter().next()?;
                (choice.message.text.unwrap_or_default(), choice.finish_reason, usage)
            }
            Self::Anthropic => {
                let AnthropicReply { content, stop_reason, usage } = serde_json::from_str(body).ok()?;
                (content.into_iter().filter_map(|block| block.text).collect(), stop_reason, usage)
            }
        };
        let Usage { input_tokens, output_tokens } = usage.unwrap_or_default();
        let is_cut = matches!(stop.as_deref(), Some("length" | "max_tokens"));
        Some(Reply { text, input_tokens, output_tokens, is_cut })
    }
}

/// Returns the message in the body of an error response.
pub(super) fn error_message(body: &str) -> String {
    let parsed: Value = serde_json::from_str(body).unwrap_or_default();
    parsed["error"]["message"].as_str().unwrap_or("the server gave no reason").to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_is_a_host_a_base_or_the_whole_address() {
        for endpoint in ["http://h", "http://h/v1/", "http://h/v1/chat/completions"] {
            assert_eq!(Protocol::OpenAi.url(endpoint), "http://h/v1/chat/completions");
        }
        assert_eq!(Protocol::OpenAi.url("http://h/a/chat/completions?v=1"), "http://h/a/chat/completions?v=1");
        for endpoint in ["http://h/a", "http://h/a/v1"] {
            assert_eq!(Protocol::Anthropic.url(endpoint), "http://h/a/v1/messages");
        }
    }
}
