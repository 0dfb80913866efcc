//! The requests and replies of OpenAI's chat completions and Anthropic's messages.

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

pub struct Question {
    pub instructions: &'static str,
    pub text: String,
    /// The JSON Schema of the answer, for servers that can enforce one.
    pub schema: Value,
}

pub struct Reply {
    pub text: String,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    /// It ends at the limit of tokens.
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
struct Completion {
    choices: Vec<Choice>,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Choice {
    message: Said,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Message {
    content: Vec<Said>,
    stop_reason: Option<String>,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Said {
    #[serde(alias = "content")]
    text: Option<String>,
}

impl Protocol {
    /// The endpoint may be a host, the API's base, or the whole address.
    pub(super) fn url(self, endpoint: &str) -> String {
        let (base, query) = endpoint.split_at(endpoint.find('?').unwrap_or(endpoint.len()));
        let (base, last) =
            (base.trim_end_matches('/'), if self == Self::OpenAi { "/chat/completions" } else { "/messages" });
        let base = base.strip_suffix(last).map(str::to_owned).unwrap_or_else(|| {
            let has_version = if self == Self::OpenAi { base.matches('/').count() > 2 } else { base.ends_with("/v1") };
            format!("{base}{}", if has_version { "" } else { "/v1" })
        });
        format!("{base}{last}{query}")
    }

    pub(super) fn headers(self, key: Option<&str>) -> Vec<(&'static str, String)> {
        match self {
            Self::OpenAi => key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect(),
            Self::Anthropic => key
                .map(|key| ("x-api-key", key.to_owned()))
                .into_iter()
                .chain([("anthropic-version", "2023-06-01".to_owned())])
                .collect(),
        }
    }

    pub(super) fn body(self, model: &str, question: &Question, is_plain: bool) -> String {
        let (user, tokens) = (json!({"role": "user", "content": question.text}), limits::MODEL_TOKENS);
        let messages = json!([{"role": "system", "content": question.instructions}, user]);
        let format = json!({"type": "json_schema", "json_schema": {"name": "answer", "strict": true, "schema": question.schema}});
        match self {
            Self::Anthropic => json!({"model": model, "max_tokens": tokens, "system": question.instructions, "messages": [user]}),
            Self::OpenAi if is_plain => json!({"model": model, "max_tokens": tokens, "messages": messages}),
            Self::OpenAi => json!({"model": model, "max_completion_tokens": tokens, "messages": messages, "response_format": format}),
        }
        .to_string()
    }

    pub(super) fn reply(self, body: &str) -> Option<Reply> {
        let (text, stop, usage) = match self {
            Self::OpenAi => {
                let Completion { choices, usage } = serde_json::from_str(body).ok()?;
                let choice = choices.into_iter().next()?;
                (choice.message.text.unwrap_or_default(), choice.finish_reason, usage)
            }
            Self::Anthropic => {
                let Message { content, stop_reason, usage } = serde_json::from_str(body).ok()?;
                (content.into_iter().filter_map(|block| block.text).collect(), stop_reason, usage)
            }
        };
        let Usage { input_tokens, output_tokens } = usage.unwrap_or_default();
        Some(Reply {
            text,
            input_tokens,
            output_tokens,
            is_cut: matches!(stop.as_deref(), Some("length" | "max_tokens")),
        })
    }
}

/// The message in the body of a refusal.
pub(super) fn fault(body: &str) -> String {
    let parsed: Option<Value> = serde_json::from_str(body).ok();
    parsed
        .as_ref()
        .and_then(|body| body.pointer("/error/message")?.as_str())
        .unwrap_or("the server gave no reason")
        .to_owned()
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
        assert_eq!(
            ["http://h/a", "http://h/a/v1"].map(|base| Protocol::Anthropic.url(base)),
            ["http://h/a/v1/messages"; 2]
        );
    }
}
