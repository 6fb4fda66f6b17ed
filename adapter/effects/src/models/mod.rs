//! Asks a language model, and judges what it answers.

mod contract;
mod mock;
mod offer;
mod prices;
mod providers;
mod rejection;
mod request;
mod sample;
mod transport;
mod wire;

use holdpoint_protocol::model::{ModelCall, ModelReply, RequestedCall, Usage};
use holdpoint_protocol::{Category, Failure};
use serde_json::json;

use self::contract::Contract;
use self::prices::Price;
use self::providers::{Endpoint, Model};
pub use self::providers::{ProviderKey, provider_keys};
use self::request::Request;
use self::wire::{Draft, Stop};
use crate::{Context, Effects, Environment, http};

/// How often a model is shown what is wrong with its reply and asked again.
const MAX_REPAIRS: usize = 2;

pub(crate) async fn ask(
    effects: &Effects,
    context: &Context,
    call: &ModelCall,
) -> Result<ModelReply, Failure> {
    let model = Model::parse(&call.model)?;
    let contract = call.schema.as_ref().map(Contract::new).transpose()?;
    let request = Request::new(effects, context, call).await?;
    let env = &effects.setup.env;
    let (provider, name) = match model {
        Model::Served { provider, name } => (provider, name),
        Model::Mock { name } => {
            return mock::answer(name, env, context, &request, contract.as_ref());
        }
    };

    let price = Price::of(env, provider, name)?;
    if context.cost_cap_usd.is_some() && price.is_none() {
        return Err(prices::unenforceable_cap(provider, name));
    }
    let client = effects
        .model_client
        .get_or_init(|| http::service_client(env));
    let mut conversation = Conversation {
        endpoint: Endpoint::new(env, provider, name)?,
        client: client.as_ref().map_err(provider_failure)?,
        request,
        price,
        spent: None,
    };
    // Boxed so that the far more numerous calls to the mock stay small.
    let reply = Box::pin(conversation.conclude(context, contract.as_ref())).await;
    reply.map_err(|failure| match conversation.spent {
        Some(usage) => failure.with_detail("usage", json!(usage)),
        None => failure,
    })
}

/// Refuses a model whose price is unknown, since no cap on its cost could be enforced.
pub fn check_cost_cap(env: &Environment, model: &str) -> Result<(), Failure> {
    match Model::parse(model)? {
        Model::Served { provider, name } if Price::of(env, provider, name)?.is_none() => {
            Err(prices::unenforceable_cap(provider, name))
        }
        _ => Ok(()),
    }
}

/// One call's exchanges with a provider: the first, and its repairs.
struct Conversation<'a> {
    endpoint: Endpoint<'a>,
    client: &'a reqwest::Client,
    request: Request<'a>,
    price: Option<Price>,
    spent: Option<Usage>,
}

impl Conversation<'_> {
    async fn conclude(
        &mut self,
        context: &Context,
        contract: Option<&Contract>,
    ) -> Result<ModelReply, Failure> {
        let mut repairs = 0;
        loop {
            let mut reply = self.exchange(context).await?;
            match contract.map_or(Ok(()), |contract| contract.settle(&mut reply)) {
                Ok(()) => return Ok(reply),
                Err(misfit) if repairs == MAX_REPAIRS => return Err(misfit.into_failure(reply)),
                Err(misfit) => self.request.ask_for_repair(reply, &misfit),
            }
            repairs += 1;
        }
    }

    async fn exchange(&mut self, context: &Context) -> Result<ModelReply, Failure> {
        let spent = self.spent.and_then(|usage| usage.cost_usd).unwrap_or(0.0);
        if context.cost_cap_usd.is_some_and(|cap| spent >= cap) {
            return Err(prices::cap_reached());
        }
        let (client, progress) = (self.client, &context.progress);
        let draft = transport::send(client, &self.endpoint, &mut self.request, progress).await?;
        let usage = self.bill(&draft);
        check_ending(&draft, self.request.call)?;
        if draft.tokens.is_none() && self.price.is_some() {
            return Err(no_usage(self.request.call));
        }
        let provider_state = draft.provider_state(self.endpoint.provider.wire);
        let turn = self.request.turns.len();
        let tool_calls = draft.calls.into_iter().enumerate().map(|(index, drafted)| {
            Ok(RequestedCall {
                call: self
                    .request
                    .offer
                    .resolve(&drafted.name, &drafted.arguments)?,
                id: drafted.id.unwrap_or_else(|| format!("call_{turn}_{index}")),
            })
        });
        Ok(ModelReply {
            tool_calls: tool_calls.collect::<Result<_, Failure>>()?,
            text: draft.text,
            structured: None,
            provider_state,
            usage,
        })
    }

    /// Adds an exchange to the call's bill, and returns the bill so far.
    fn bill(&mut self, draft: &Draft) -> Usage {
        let Some(tokens) = draft.tokens else {
            return self.spent.unwrap_or_default();
        };
        let listed = self.price.map(|price| price.cost(tokens));
        let bill = self.spent.get_or_insert(Usage {
            cost_usd: Some(0.0),
            ..Usage::default()
        });
        bill.input_tokens = bill.input_tokens.saturating_add(tokens.input);
        bill.output_tokens = bill.output_tokens.saturating_add(tokens.output);
        let costs = bill.cost_usd.zip(draft.charged_usd.or(listed));
        bill.cost_usd = costs.map(|(before, now)| before + now);
        *bill
    }
}

/// Fails a reply that was refused, is empty or was cut off.
fn check_ending(draft: &Draft, call: &ModelCall) -> Result<(), Failure> {
    // An agent whose tools have done its work may have nothing to add.
    let may_be_empty = !call.transcript.is_empty() && call.schema.is_none();
    match &draft.stop {
        Some(Stop::Refused(reason)) => {
            let message = format!("the model declined to answer: {reason}");
            Err(provider_failure(message))
        }
        Some(Stop::Failed(reason)) => {
            let message = format!("the model failed while answering: {reason}");
            Err(provider_failure(message).transient(true))
        }
        Some(Stop::Finished) if may_be_empty => Ok(()),
        _ if draft.is_empty() => Err(Failure::new(
            "NIKA-INFER-004",
            Category::ValidationError,
            "the model's answer is empty; if it spent its tokens on thinking, raise `max_tokens`",
        )),
        Some(Stop::CutOff(reason)) => Err(cut_off(call)
            .with_detail("partial_output", draft.text.as_str())
            .with_detail("stop_reason", reason.as_str())),
        Some(Stop::Finished) | None => Ok(()),
    }
}

fn cut_off(call: &ModelCall) -> Failure {
    let (code, limit) = match call.max_tokens {
        _ if !call.tools.is_empty() => ("NIKA-AGENT-006", "the limit of one turn".to_owned()),
        Some(most) => ("NIKA-INFER-005", format!("`max_tokens: {most}`; raise it")),
        None => (
            "NIKA-INFER-005",
            "a default limit; set `max_tokens`".to_owned(),
        ),
    };
    let message = format!("the model's answer was cut off at {limit}");
    Failure::new(code, Category::BudgetError, message)
}

fn no_usage(call: &ModelCall) -> Failure {
    let message = format!(
        "{} reported no token usage, so its cost is unknown",
        call.model
    );
    if call.tools.is_empty() {
        Failure::new("NIKA-INFER-003", Category::ValidationError, message)
    } else {
        Failure::new("NIKA-AGENT-005", Category::BudgetError, message)
    }
}

fn provider_failure(message: impl Into<String>) -> Failure {
    Failure::new("NIKA-INFER-001", Category::ProviderError, message)
}
