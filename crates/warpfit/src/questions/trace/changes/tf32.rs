//! FP32 GEMMs run on the tensor cores.

use super::{Advisor, Edited, Kind, Lever, Subject, Suggestion, plain};
use crate::data::profile::Profiler;
use crate::timeline::{Node, Trait};

pub(super) const KIND: Kind = Kind {
    form: "tf32",
    parse: |value| plain(value, edit),
    advisor: Some(Advisor { lever: Lever::Precision, names: ["precision", "using TF32"], suggest }),
};

/// On an H200, a vision transformer's GEMMs became about twice as fast.
const BEST_SPEEDUP: f64 = 5.0;
const CODE: [&str; 2] =
    ["torch.set_float32_matmul_precision(\"high\")", "cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH);"];

/// TF32 came with compute capability 8.0, and JAX uses it by default.
fn could_use_tf32(node: &Node<'_>) -> bool {
    node.is(Trait::PlainFp32) && node.group.is_some_and(|it| it.device.cc().major >= 8 && it.profiler != Profiler::Jax)
}

fn edit(subject: &Subject<'_>) -> Edited {
    let scenario = subject.timeline.shortened(BEST_SPEEDUP.recip(), could_use_tf32);
    Edited::at_best(scenario, &format!("each GEMM that can use TF32 is {BEST_SPEEDUP} times as fast"))
}

fn suggest(subject: &Subject<'_>) -> Vec<Suggestion> {
    let what = "FP32 GEMMs that leave the tensor cores unused".into();
    let how = "allow TF32, if a 10-bit mantissa is precise enough for the inputs of these GEMMs";
    subject.about_kernels(could_use_tf32, subject.suggest(KIND.change(""), what, how, CODE))
}
