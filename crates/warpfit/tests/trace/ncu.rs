use warpfit::Device;

use super::*;

const FORMS: [&str; 3] = ["ncu-details.txt", "ncu-details.csv", "ncu-raw.csv"];

fn table(text: &str) -> Vec<csv::StringRecord> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
    reader.records().map(Result::unwrap).collect()
}

/// A column of the raw page, read apart from the code under test.
fn raw_column(title: &str) -> Vec<f64> {
    let rows = table(&fixture_text("ncu-raw.csv"));
    let column = rows[0].iter().position(|other| other == title).unwrap();
    rows[2..].iter().map(|row| row[column].replace(',', "").parse().unwrap()).collect()
}

#[test]
fn occupancy_and_waves_equal_nsights_in_every_form() {
    let occupancy = raw_column("sm__maximum_warps_per_active_cycle_pct");
    let waves = raw_column("launch__waves_per_multiprocessor");
    let dynamic_kilobytes = raw_column("launch__shared_mem_per_block_dynamic");
    for form in FORMS {
        let answer = answer(fixture(form));
        assert_eq!(rows(&answer, "launches").len(), 125, "{form}");
        for (index, launch) in rows(&answer, "launches").iter().enumerate() {
            assert_eq!(figure(&launch["occupancy"]) * 100.0, occupancy[index], "{form}: {launch}");
            assert!((figure(&launch["waves"]) - waves[index]).abs() <= 0.005, "{form}: {launch}");
            assert!(
                (figure(&launch["dynamic_smem"]) - dynamic_kilobytes[index] * 1e3).abs() < 10.0,
                "{form}: {launch}"
            );
            assert!(launch["start_us"].is_null());
        }
        assert_mentions(&answer, "notes", "match Nsight Compute's for all 125 launches");
        assert_eq!(answer["unread"], json!([]));
    }
}

#[test]
fn clusters_of_eight_take_more_waves_than_nsight_counts() {
    for form in FORMS {
        let answer = answer(fixture(form));
        let is_full = |row: &&Value| row["name"] == "nvjet_sm90_tst_128x128_64x6_2x4_h_bz_NTT";
        // The driver says that 15 clusters are resident: all 120 blocks, on 120 of the 132 SMs.
        let kernel = rows(&answer, "kernels").iter().find(is_full).unwrap();
        assert_eq!(((figure(&kernel["waves"]) * 132.0).round(), figure(&kernel["cluster_waves"])), (120.0, 1.0));
    }
}

#[test]
fn without_durations_shares_are_of_launches() {
    let (details, raw) = (answer(fixture("ncu-details.txt")), answer(fixture("ncu-raw.csv")));
    assert_eq!((&details["shares_of"], &details["kernel_time_us"]), (&json!("launches"), &Value::Null));
    assert!((figure(&raw["kernel_time_us"]) - raw_column("gpu__time_duration.sum").iter().sum::<f64>()).abs() < 1e-6);
}

type Locale = fn(&str) -> String;

/// The table as a spreadsheet saves it again: few quotes, no trailing zeros, and each number as `write` has it.
fn resaved(text: &str, delimiter: u8, write: Locale) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).flexible(true).from_writer(Vec::new());
    for row in table(text) {
        let cell = |cell: &str| match cell.replace(',', "").parse::<f64>() {
            Ok(_) if cell.contains('.') => write(cell.trim_end_matches('0').trim_end_matches('.')),
            Ok(_) => write(cell),
            Err(_) => cell.into(),
        };
        writer.write_record(row.iter().map(cell)).unwrap();
    }
    writer.into_inner().unwrap()
}

#[test]
fn a_spreadsheet_in_any_locale_changes_nothing() {
    let locales: [(u8, Locale); 5] = [
        (b';', |number| number.replace(',', "_").replace('.', ",").replace('_', ".")),
        (b';', |number| number.replace(',', "\u{a0}").replace('.', ",")),
        (b'\t', |number| number.replace(',', "")),
        (b',', |number| format!("{:e}", number.replace(',', "").parse::<f64>().unwrap())),
        (b';', |number| format!("{:.9E}", number.replace(',', "").parse::<f64>().unwrap()).replace('.', ",")),
    ];
    let figures = |answer: Value| -> Vec<Value> {
        let keys =
            ["name", "grid", "block", "regs", "blocks_per_sm", "waves", "duration_us", "profiler_waves", "stream"];
        rows(&answer, "launches").iter().map(|launch| json!(keys.map(|key| &launch[key]))).collect()
    };
    for form in ["ncu-details.csv", "ncu-raw.csv"] {
        let text = fixture_text(form);
        let expected = figures(answer(&text));
        for (delimiter, write) in locales {
            let titled =
                [b"\xef\xbb\xbfMy profile\r\n\r\n==PROF== Connected\r\n".to_vec(), resaved(&text, delimiter, write)];
            assert_eq!(figures(answer(titled.concat())), expected, "{form}");
        }
    }
}

fn one_launch(regs: &str, kilobytes: &str, us: &str) -> String {
    format!(
        "ID;Kernel Name;Block Size;Grid Size;CC;launch__registers_per_thread;launch__shared_mem_per_block_static;\
         launch__shared_mem_per_block_dynamic;gpu__time_duration.sum\n\
         ;;;;;register/thread;byte/block;Kbyte/block;us\n\
         0;k;(128, 1, 1);(1, 1, 1);9;{regs};0;{kilobytes};{us}\n"
    )
}

#[test]
fn a_number_that_could_mean_two_things_is_named() {
    let message = refusal(one_launch("32", "2,048", "4,224"));
    assert!(message.contains("line 3") && message.contains("`4,224` is ambiguous"), "{message}");
    assert_eq!(answer(one_launch("32", "2,05", "4,224"))["kernel_time_us"], 4.224);
    assert_eq!(answer(one_launch("32", "2.05", "4,224"))["kernel_time_us"], 4224.0);
    assert!(refusal(one_launch("32", "221.420.000", "4")).contains("decimal mark taken for a thousands one"));
    assert!(refusal(one_launch("1,2", "0", "4")).contains("is no count"));
    assert!(refusal(one_launch("32", "0", "4").replace(";9;", ";08. Jun;")).contains("taken for a date"));
}

#[test]
fn cut_off_output_gives_the_launches_before_the_cut() {
    for (form, marker, skip) in
        [(FORMS[0], "Registers Per Thread", 10), (FORMS[1], "Registers Per Thread", 10), (FORMS[2], "python3", 10)]
    {
        let text = fixture_text(form);
        let answer = answer(&text[..text.match_indices(marker).nth(skip).unwrap().0 + 30]);
        assert_eq!(answer["launch_count"], 10, "{form}");
        assert_mentions(&answer, "unread", "cut off");
    }
}

#[test]
fn the_sm_count_follows_from_the_waves_where_it_is_not_printed() {
    let text: String = fixture_text(FORMS[0]).split_inclusive('\n').filter(|line| !line.contains("# SMs")).collect();
    assert_eq!(answer(text)["profiles"][0]["sms"], 132);
}

#[test]
fn old_text_has_totals_and_no_gpu() {
    let text = "\
[12] app@127.0.0.1
  scale(float*, int), 2021-Mar-03 10:00:00, Context 1, Stream 7
    Section: Launch Statistics
    ------------------------------- --------------- ------------
    Duration                                usecond        12.50
    Block Size                                               256
    Grid Size                                              1,600
    Registers Per Thread            register/thread           40
    Dynamic Shared Memory Per Block      byte/block            0
    Static Shared Memory Per Block      Kbyte/block        16.38
    ------------------------------- --------------- ------------
";
    let answer = as_json(&trace_with(text, |options| options.gpu = Device::find("v100").ok()).unwrap());
    let launch = &answer["launches"][0];
    assert_eq!((&launch["name"], &launch["static_smem"]), (&json!("scale(float*, int)"), &json!(16_384)));
    // 96 KiB hold six tiles, and so do the registers.
    assert_eq!((&launch["blocks_per_sm"], &launch["duration_us"]), (&json!(6), &json!(12.5)));
}

#[test]
fn output_without_kernels_says_how_to_record_them() {
    assert!(
        refusal("==PROF== Connected to process 1\n==WARNING== No kernels were profiled.\n").contains("LaunchStats")
    );
}

const RULE: &str = "------- ------- -------\n";

/// A launch as the details page frames it.
fn framed(heading: &str, rows: &str) -> String {
    format!("{heading}\nSection: Launch Statistics\n{RULE}Metric Name  Metric Unit  Metric Value\n{RULE}{rows}{RULE}\n")
}

const HEADING: &str = "k(float *) (264, 1, 1)x(256, 1, 1), Context 1, Stream 7, Device 0, CC 9.0";
const ROWS: &str = "Block Size  256\nRegisters Per Thread  register/thread  64\n\
                    Dynamic Shared Memory Per Block  byte/block  0\nStatic Shared Memory Per Block  byte/block  0\n";

#[test]
fn every_way_to_print_a_launch_is_read_whole() {
    let raw = "launch__registers_per_thread  register/thread  64\nlaunch__shared_mem_per_block_dynamic  byte/block  0\n\
               launch__shared_mem_per_block_static  byte/block  0\nthread_inst_executed  inst  754974720\n";
    let labelled =
        raw.replace("launch__", "Some (SM) Label (launch__").replace("  reg", ")  reg").replace("  byte", ")  byte");
    let mut csv = "ID,Process ID,Kernel Name,CC,Body Item Label,Metric Name,Metric Unit,Metric Value\n".to_owned();
    for row in ["Block Size,,256", "Registers Per Thread,,64", "Static Shared Memory Per Block,byte,0"] {
        csv += &format!("0,12,k,9.0,,{row}\n");
    }
    csv += "    The system has no NVLink.\nGPU ID,GPU Name\n0,Quadro P620\n0,12,k,9.0,,Dynamic Shared Memory Per Block,byte,0\n";
    let body = format!("Table Name : Impact of Varying Block Size\n{RULE}Metric Name\n{RULE}Block Size  256\n{RULE}");
    for text in [
        format!("{HEADING}\nMetric Name  Metric Unit  Metric Value\n{RULE}{raw}\n"),
        framed(HEADING, &labelled),
        framed(HEADING, ROWS) + &body,
        csv,
    ] {
        let answer = answer(&text);
        let read = json!([answer["launch_count"], answer["launches"][0]["blocks_per_sm"], answer["unread"]]);
        assert_eq!(read, json!([1, 4, []]), "{text}");
    }
}

#[test]
fn a_summary_stands_for_its_launches() {
    let text = String::from_utf8(packed("fixtures/profiles/ncu-summary.txt")).unwrap();
    let by_gpu = text.replace(", Device 0, CC 8.9", "").replace("  scale", "  Device 0, CC 8.9\n  scale");
    let mut csv =
        "Kernel Name,Block Size,Grid Size,CC,Invocations,Metric Name,Metric Unit,Minimum,Maximum,Average\n".to_owned();
    for row in ["Registers Per Thread,,16,16,16", "# SMs,SM,34,34,34", "Static Shared Memory Per Block,byte,0,0,0"] {
        csv += &format!("scale(float *),\"(256, 1, 1)\",\"(64, 1, 1)\",8.9,4,{row}\n");
    }
    csv += "scale(float *),\"(256, 1, 1)\",\"(64, 1, 1)\",8.9,4,Dynamic Shared Memory Per Block,byte,0,0,0\n";
    for form in [&text, &by_gpu, &csv] {
        let answer = answer(form);
        let read =
            json!([answer["launch_count"], answer["launches"][3]["blocks_per_sm"], answer["profiles"][0]["sms"]]);
        assert_eq!(read, json!([4, 6, 34]), "{form}");
    }
    let varying = answer(
        text.replace("byte/block     0.00     0.00     0.00\n    Static", "byte/block 0.00 40960.00 99.50\nStatic"),
    );
    assert_eq!(varying["launches"][0]["dynamic_smem"], 40_960);
    assert!(varying.to_string().contains("uses the largest figures"));
}

#[test]
fn each_launch_has_the_sms_of_its_green_context() {
    let launch =
        |sms: u32, green: u32| framed(HEADING, &format!("{ROWS}# SMs  SM  {sms}\nUses Green Context  {green}\n"));
    let answer = answer([launch(22, 1), launch(132, 0), launch(66, 1)].concat());
    // 264 blocks, at 4 to an SM.
    let waves: Vec<f64> = rows(&answer, "launches").iter().map(|launch| figure(&launch["waves"])).collect();
    assert_eq!((waves, &answer["profiles"][0]["sms"]), (vec![3.0, 0.5, 1.0], &json!(132)));
}

/// The figures are those that NVIDIA's `ncu-report` package reads from this file.
#[test]
fn nsights_own_report_is_read_plain_and_compressed() {
    let report = fixture("solver.ncu-rep");
    for bytes in [zstd::encode_all(report.as_slice(), 1).unwrap(), report] {
        let answer = answer(bytes);
        let figures =
            |launch: &Value| json!([launch["grid"][0], launch["block"][0], launch["regs"], launch["duration_us"]]);
        let launches: Vec<Value> = rows(&answer, "launches").iter().map(figures).collect();
        assert_eq!(json!(launches), json!([[528, 256, 16, 61.44], [65536, 256, 16, 57.568], [528, 256, 16, 68.192]]));
    }
}

#[test]
fn a_finding_of_nsight_compute_is_passed_on_and_a_name_from_an_unnamed_namespace_is_whole() {
    let start =
        r#""0","void map_kernel<2, unnamed>::Clamp, std::array<float *, 3>>(int)","(128, 1, 1)","(40000, 1, 1)","8.9""#;
    let titles = r#""ID","Kernel Name","Block Size","Grid Size","CC","Section Name","Metric Name","Metric Unit","Metric Value","Rule Name","Rule Type","Rule Description","Estimated Speedup Type","Estimated Speedup""#;
    let details = format!(
        "{titles}\n{start},\"Launch Statistics\",\"Registers Per Thread\",\"register/thread\",\"24\",,,,,\n\
         {start},\"SourceCounters\",\"\",\"\",\"\",\"UncoalescedGlobalAccess\",\"OPT\",\"Accesses are uncoalesced.\",\"global\",\"74\"\n"
    );
    let text = read(details).render(Format::Text);
    assert!(text.starts_with("Nsight Compute estimates that 74% of the time of `map_kernel"), "{text}");
}
