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

/// The fields of OpenAI's API that older servers lack, and whether a request has them.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct NewerFields {
    max_completion_tokens: bool,
    response_format: bool,
}

impl NewerFields {
    pub const ALL: Self = Self { max_completion_tokens: true, response_format: true };
    pub const NONE: Self = Self { max_completion_tokens: false, response_format: false };

    /// Leaves out the fields that the body of an error names.
    pub fn without_those_named(self, error: &str) -> Self {
        // A limit that is too high for one question is named too, but the field itself is known then.
        let is_about_size = ["too large", "maximum", "exceed"].iter().any(|words| error.contains(words));
        Self {
            max_completion_tokens: self.max_completion_tokens
                && (is_about_size || !error.contains("max_completion_tokens")),
            response_format: self.response_format
                && !error.contains("response_format")
                && !error.contains("json_schema"),
        }
    }
}

/// The counts of tokens. A gateway may give them under the names of both APIs.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Usage {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

#[derive(Deserialize)]
struct OpenAiReply {
    choices: Vec<Choice>,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Choice {
    message: Message,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct AnthropicReply {
    content: Content,
    stop_reason: Option<String>,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Message {
    content: Option<Content>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Blocks(Vec<Block>),
}

/// One part of an answer. A model's reasoning is a part too, but not of the type `text`.
#[derive(Deserialize)]
struct Block {
    #[serde(rename = "type")]
    kind: Option<String>,
    text: Option<String>,
}

impl Content {
    fn text(self) -> String {
        let is_text = |block: &Block| block.kind.as_ref().is_none_or(|kind| matches!(&**kind, "text" | "output_text"));
        match self {
            Self::Text(text) => text,
            Self::Blocks(blocks) => blocks.into_iter().filter(is_text).filter_map(|block| block.text).collect(),
        }
    }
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

    /// Returns the body of a request.
    pub(super) fn body(self, model: &str, question: &Question, fields: NewerFields) -> String {
        let tokens = limits::MODEL_TOKENS;
        let user = json!({"role": "user", "content": question.text});
        if self == Self::Anthropic {
            return json!({"model": model, "max_tokens": tokens, "system": question.instructions, "messages": [user]})
                .to_string();
        }
        let mut body =
            json!({"model": model, "messages": [{"role": "system", "content": question.instructions}, user]});
        body[if fields.max_completion_tokens { "max_completion_tokens" } else { "max_tokens" }] = tokens.into();
        if fields.response_format {
            let schema = json!({"name": "answer", "strict": true, "schema": question.schema});
            body["response_format"] = json!({"type": "json_schema", "json_schema": schema});
        }
        body.to_string()
    }

    /// Parses the body of a successful response, or returns `None` if it is not of this protocol.
    pub(super) fn reply(self, body: &str) -> Option<Reply> {
        let (text, stop, usage) = match self {
            Self::OpenAi => {
                let OpenAiReply { choices, usage } = serde_json::from_str(body).ok()?;
                let choice = choices.into_iter().next()?;
                (choice.message.content.map(Content::text).unwrap_or_default(), choice.finish_reason, usage)
            }
            Self::Anthropic => {
                let AnthropicReply { content, stop_reason, usage } = serde_json::from_str(body).ok()?;
                (content.text(), stop_reason, usage)
            }
        };
        let usage = usage.unwrap_or_default();
        let input_tokens = usage.prompt_tokens.max(usage.input_tokens);
        let output_tokens = usage.completion_tokens.max(usage.output_tokens);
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
