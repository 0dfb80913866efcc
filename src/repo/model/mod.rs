//! Asks a language model over HTTP, and retries after a passing failure.

mod protocol;

use std::time::{Duration, SystemTime};

use schemars::JsonSchema;
use serde::Serialize;
use ureq::http::{HeaderMap, Uri};

use protocol::NewerFields;
pub use protocol::{Protocol, Question, Reply};

use crate::limits;
use crate::support::{http, redact, text};

/// A model, and the server that offers it.
pub struct Model {
    pub name: String,
    pub protocol: Protocol,
    url: String,
    pub key: Option<String>,
    agent: ureq::Agent,
    /// The newer fields of OpenAI's API that the server has not refused by name.
    fields: NewerFields,
}

/// One request.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The pause before the next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waited_ms: Option<u64>,
}

/// Why the `MODEL_*` variables cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("a model needs both MODEL_NAME and MODEL_ENDPOINT; set them, or unset every MODEL_ variable")]
    Incomplete,
    #[error("MODEL_PROTOCOL is not known; set it to openai or anthropic")]
    UnknownProtocol,
    #[error("MODEL_ENDPOINT is no URL; give one that starts with https:// or http://")]
    InvalidEndpoint,
    #[error("MODEL_KEY holds a character that a header cannot; set it again")]
    InvalidKey,
}

/// Returns an HTTP client for the server at `uri`, with a time limit for each request.
fn http_agent(uri: &Uri, seconds: u64) -> ureq::Agent {
    let is_local = matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]"));
    let proxy = if is_local { None } else { ureq::Proxy::try_from_env() };
    // A redirect would take the key to another host.
    http::settings(seconds).max_redirects(0).proxy(proxy).build().into()
}

impl Model {
    /// Returns the model that the `MODEL_*` variables describe, or `None` if none of them is set.
    /// The caller passes the value of `MODEL_KEY`, which it has wiped from the environment.
    pub fn from_environment(key: Option<String>, seconds: u64) -> Result<Option<Self>, ConfigError> {
        let non_empty =
            |value: Option<String>| value.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
        let [name, endpoint, protocol] =
            ["MODEL_NAME", "MODEL_ENDPOINT", "MODEL_PROTOCOL"].map(|name| non_empty(std::env::var(name).ok()));
        let key = non_empty(key);
        let (name, endpoint) = match (name, endpoint) {
            (Some(name), Some(endpoint)) => (name, endpoint),
            (None, None) if key.is_none() && protocol.is_none() => return Ok(None),
            _ => return Err(ConfigError::Incomplete),
        };
        let protocol = match protocol.map(|word| word.to_lowercase()).as_deref() {
            None | Some("openai" | "openai-compatible") => Protocol::OpenAi,
            Some("anthropic") => Protocol::Anthropic,
            Some(_) => return Err(ConfigError::UnknownProtocol),
        };
        let uri = endpoint.parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let uri = uri.ok_or(ConfigError::InvalidEndpoint)?;
        if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(ConfigError::InvalidKey);
        }
        let agent = http_agent(&uri, seconds);
        Ok(Some(Self { name, protocol, url: protocol.url(&endpoint), key, agent, fields: NewerFields::ALL }))
    }

    /// Returns the text with `***` in place of the key, which a server may echo.
    pub fn without_key(&self, text: &str) -> String {
        self.key.as_ref().map_or_else(|| text.to_owned(), |key| text.replace(key, "***"))
    }

    /// Returns the URL that requests go to, without any credential.
    pub fn endpoint(&self) -> String {
        self.without_key(&redact::url(&self.url))
    }

    /// Sends one request, and returns the status, headers and body of the response.
    fn post(&self, question: &Question, fields: NewerFields) -> Result<(u16, HeaderMap, String), ureq::Error> {
        let mut request = self.agent.post(&self.url).content_type("application/json");
        for (name, value) in self.protocol.headers(self.key.as_deref()) {
            request = request.header(name, value);
        }
        let (head, mut body) = request.send(self.protocol.body(&self.name, question, fields))?.into_parts();
        let text = body.with_config().limit(limits::MODEL_REPLY_BYTES).lossy_utf8(true).read_to_string()?;
        Ok((head.status.as_u16(), head.headers, text))
    }

    /// Asks a question. Returns the reply if there is one, and a record of each request.
    ///
    /// Like the clients of OpenAI and Anthropic, it retries twice after a failed connection, 408, 409, 429 or 5xx.
    pub fn ask(&mut self, question: &Question) -> (Option<Reply>, Vec<Attempt>) {
        let (mut attempts, mut retries, mut fields) = (Vec::new(), 0, self.fields);
        loop {
            let (status, headers, body, message) = match self.post(question, fields) {
                Ok((status @ 200..=299, _, body)) => {
                    let reply = self.protocol.reply(&body);
                    let error = reply.is_none().then(|| format!("the reply is not of the {} protocol", self.protocol));
                    attempts.push(Attempt { status: Some(status), error, waited_ms: None });
                    return (reply, attempts);
                }
                Ok((status, headers, body)) => (Some(status), headers, body.clone(), protocol::error_message(&body)),
                Err(error) => (None, HeaderMap::new(), String::new(), error.to_string()),
            };
            let error = Some(text::truncate(&redact::command(&self.without_key(&message)), 300).to_owned());
            // A server that only imitates OpenAI's API may refuse its newer fields. This repeat counts as no retry.
            if matches!(status, Some(400 | 422)) && self.protocol == Protocol::OpenAi && fields != NewerFields::NONE {
                attempts.push(Attempt { status, error, waited_ms: None });
                let accepted = fields.without_those_named(&body);
                if accepted == fields {
                    // The fault may lie in this question, so the next one has the fields again.
                    fields = NewerFields::NONE;
                } else {
                    (fields, self.fields) = (accepted, accepted);
                }
                continue;
            }
            let delay = if retries < limits::MODEL_RETRIES { retry_delay(status, &headers, retries) } else { None };
            attempts.push(Attempt { status, error, waited_ms: delay.map(|delay| delay.as_millis() as u64) });
            let Some(delay) = delay else { return (None, attempts) };
            retries += 1;
            std::thread::sleep(delay);
        }
    }
}

/// Returns how long to wait before a retry, or `None` if the request should not be retried.
/// A delay that the server asks for counts if it is at most a minute. Otherwise the delay doubles with each retry.
fn retry_delay(status: Option<u16>, headers: &HeaderMap, retries: u32) -> Option<Duration> {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let is_temporary = matches!(status, None | Some(408 | 409 | 429 | 500..));
    if !header("x-should-retry").and_then(|word| word.parse().ok()).unwrap_or(is_temporary) {
        return None;
    }
    let number = |name| header(name)?.parse::<f64>().ok();
    let until_date = || {
        let date = httpdate::parse_http_date(header("retry-after")?).ok()?;
        Some(date.duration_since(SystemTime::now()).ok()?.as_secs_f64())
    };
    let asked = number("retry-after-ms").map(|ms| ms / 1000.0).or_else(|| number("retry-after")).or_else(until_date);
    // The clock serves as a source of randomness, to take up to a quarter off the delay.
    let jitter =
        1.0 - f64::from(SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.subsec_micros() % 250)) / 1000.0;
    let backoff = (0.5 * f64::from(1 << retries)).min(8.0) * jitter;
    Some(Duration::from_secs_f64(asked.filter(|seconds| (0.0..=60.0).contains(seconds)).unwrap_or(backoff)))
}

/// Reads a fuzz target's text as an endpoint and as a server's reply.
#[cfg(feature = "fuzzing")]
pub fn fuzz(text: &str) {
    for protocol in [Protocol::OpenAi, Protocol::Anthropic] {
        let _ = (protocol.url(text), protocol.reply(text), protocol::error_message(text));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_server_decides_on_a_retry_within_a_minute() {
        let ms = |status, header: Option<(&'static str, &str)>| {
            let headers =
                header.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).into_iter().collect();
            retry_delay(status, &headers, 1).map(|delay| delay.as_millis())
        };
        assert_eq!([ms(Some(401), None), ms(Some(503), Some(("x-should-retry", "false")))], [None, None]);
        assert_eq!(ms(Some(429), Some(("retry-after", "7"))), Some(7000));
        assert_eq!(ms(Some(529), Some(("retry-after-ms", "250"))), Some(250));
        let after = |status, seconds| ms(Some(status), Some(("retry-after", seconds)));
        for backoff in [ms(None, None), after(429, "3600"), after(408, "NaN")] {
            assert!((750..=1000).contains(&backoff.unwrap()));
        }
    }
}
