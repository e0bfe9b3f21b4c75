//! Green contexts give one stream some SMs, and all other streams the rest.

use super::{Edited, Kind, Subject, with};
use crate::error::{Error, Result};
use crate::program::green_granule;
use crate::timeline::{Scenario, StreamChange};

pub(super) const KIND: Kind = Kind {
    form: "split=STREAM:SMS",
    parse: |value| {
        let (stream, sms) = value.split_once(':')?;
        with((stream.parse().ok()?, sms.parse().ok()?), edit)
    },
    advisor: None,
};

fn edit(subject: &Subject<'_>, (stream, asked): (u64, u32)) -> Result<Edited> {
    subject.require_stream(stream)?;
    let device = subject.timeline.run.device;
    let (gpu, all) = (device.short_name(), device.sms.unwrap_or(0));
    let [step, fewest] = green_granule(device).ok_or_else(|| Error::input(format!("{gpu} has no green contexts")))?;
    let sms = asked.checked_next_multiple_of(step).unwrap_or(asked).max(fewest);
    if asked == 0 || sms >= all {
        return Err(Error::input(format!(
            "{gpu} has {all} SMs, grants them in steps of {step}, and each side needs some"
        )));
    }
    let rest = all - sms;
    let note = format!(
        "Stream {stream} gets {sms} SMs, and the other streams share {rest}. Each kernel keeps its recorded grid, \
         though a library might pick another grid for fewer SMs."
    );
    Ok(Edited::new(
        Scenario { streams: Some(StreamChange::Split { stream, sms }), ..subject.timeline.unchanged() },
        note,
    ))
}
