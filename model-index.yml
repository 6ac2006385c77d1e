# No entry has Weights or Results, because none of these has been trained in full.
# `Starts From` names the checkpoints of MMAction2's SlowOnly metafile that fit as `load_from`.
Collections:
- Name: MSRFNet
  README: docs/msrfnet.md
  Paper:
    Title: Multi-Scale Receptive Fields Convolutional Network for Action Recognition
    URL: https://doi.org/10.3390/app13063403
- Name: Two-Stream 3D Dilated
  README: docs/two-stream.md
  Paper:
    Title: Action Recognition Using Action Sequences Optimization and Two-Stream 3D Dilated Neural Network
    URL: https://doi.org/10.1155/2022/6608448
- Name: Frozen Features
  README: docs/small-datasets.md
Models:
- Name: msrf_k400
  In Collection: MSRFNet
  Config: configs/msrf_k400.py
  Metadata:
    Training Data: Kinetics-400
    Paper's Top 1 Accuracy (not reproduced): 73.2
    Starts From: &slowonly_4_frames
    - slowonly_r50_8xb16-4x16x1-256e_kinetics400-rgb
    - slowonly_imagenet-pretrained-r50_8xb16-4x16x1-steplr-150e_kinetics400-rgb
    - slowonly_imagenet-pretrained-r50_16xb16-4x16x1-steplr-150e_kinetics700-rgb
  Results: []
- Name: msrf_k400_fast
  In Collection: MSRFNet
  Config: configs/msrf_k400_fast.py
  Metadata:
    Training Data: Kinetics-400
    Starts From: *slowonly_4_frames
  Results: []
- Name: p3d_k400
  In Collection: MSRFNet
  Config: configs/p3d_k400.py
  Metadata:
    Training Data: Kinetics-400
    Paper's Top 1 Accuracy (not reproduced): 65.5
    Starts From: *slowonly_4_frames
  Results: []
- Name: msrf_k400_from_slowonly
  In Collection: MSRFNet
  Config: configs/msrf_k400_from_slowonly.py
  Metadata:
    Training Data: Kinetics-400
    Starts From: *slowonly_4_frames
  Results: []
- Name: msrf_k400_decord
  In Collection: MSRFNet
  Config: configs/msrf_k400_decord.py
  Metadata:
    Training Data: Kinetics-400
    Starts From: *slowonly_4_frames
  Results: []
- Name: msrf_ucf101
  In Collection: MSRFNet
  Config: configs/msrf_ucf101.py
  Metadata:
    Training Data: UCF101
    Paper's Top 1 Accuracy (not reproduced): 59.5
    Starts From: *slowonly_4_frames
  Results: []
- Name: msrf_ucf101_finetune
  In Collection: MSRFNet
  Config: configs/msrf_ucf101_finetune.py
  Metadata:
    Training Data: UCF101
    Paper's Top 1 Accuracy (not reproduced): 91.0
    Starts From: *slowonly_4_frames
  Results: []
- Name: msrf_ucf101_shots
  In Collection: MSRFNet
  Config: configs/msrf_ucf101_shots.py
  Metadata:
    Training Data: UCF101
    Starts From: *slowonly_4_frames
  Results: []
- Name: msrf_hmdb51
  In Collection: MSRFNet
  Config: configs/msrf_hmdb51.py
  Metadata:
    Training Data: HMDB51
    Paper's Top 1 Accuracy (not reproduced): 22.9
    Starts From: *slowonly_4_frames
  Results: []
- Name: msrf_hmdb51_finetune
  In Collection: MSRFNet
  Config: configs/msrf_hmdb51_finetune.py
  Metadata:
    Training Data: HMDB51
    Paper's Top 1 Accuracy (not reproduced): 59.9
    Starts From: *slowonly_4_frames
  Results: []
- Name: slowonly_k400
  In Collection: MSRFNet
  Config: configs/swap/slowonly_k400.py
  Metadata:
    Training Data: Kinetics-400
    Starts From: *slowonly_4_frames
  Results: []
- Name: tpn_k400
  In Collection: MSRFNet
  Config: configs/swap/tpn_k400.py
  Metadata:
    Training Data: Kinetics-400
    Starts From: &slowonly_8_frames
    - slowonly_r50_8xb16-8x8x1-256e_kinetics400-rgb
    - slowonly_imagenet-pretrained-r50_8xb16-8x8x1-steplr-150e_kinetics400-rgb
    - slowonly_imagenet-pretrained-r50_16xb16-8x8x1-steplr-150e_kinetics700-rgb
    - slowonly_imagenet-pretrained-r50_32xb8-8x8x1-steplr-150e_kinetics710-rgb
  Results: []
- Name: i3d_k400
  In Collection: MSRFNet
  Config: configs/swap/i3d_k400.py
  Metadata:
    Training Data: Kinetics-400
  Results: []
- Name: slowfast_k400
  In Collection: MSRFNet
  Config: configs/swap/slowfast_k400.py
  Metadata:
    Training Data: Kinetics-400
  Results: []
- Name: dinov2_small
  In Collection: Frozen Features
  Config: configs/dinov2_small.py
  Metadata:
    Training Data: UCF101
  Results: []
- Name: dinov2_two_stream
  In Collection: Frozen Features
  Config: configs/dinov2_two_stream.py
  Metadata:
    Training Data: UCF101
  Results: []
- Name: dinov2_recordings
  In Collection: Frozen Features
  Config: configs/dinov2_recordings.py
  Metadata:
    Training Data: Your recordings
  Results: []
- Name: dinov2_recordings_two_stream
  In Collection: Frozen Features
  Config: configs/dinov2_recordings_two_stream.py
  Metadata:
    Training Data: Your recordings
  Results: []
- Name: msrf_small
  In Collection: MSRFNet
  Config: configs/msrf_small.py
  Metadata:
    Training Data: UCF101
  Results: []
- Name: msrf_demo
  In Collection: MSRFNet
  Config: configs/msrf_demo.py
  Metadata:
    Training Data: Stick figures
  Results: []
- Name: two_stream_ucf101
  In Collection: Two-Stream 3D Dilated
  Config: configs/two_stream_ucf101.py
  Metadata:
    Training Data: UCF101
    Paper's Top 1 Accuracy (not reproduced): 95.56
  Results: []
- Name: two_stream_hmdb51
  In Collection: Two-Stream 3D Dilated
  Config: configs/two_stream_hmdb51.py
  Metadata:
    Training Data: HMDB51
    Paper's Top 1 Accuracy (not reproduced): 75.26
  Results: []
- Name: two_stream_k400
  In Collection: Two-Stream 3D Dilated
  Config: configs/two_stream_k400.py
  Metadata:
    Training Data: Kinetics-400
  Results: []
- Name: msrf_two_stream_ucf101
  In Collection: Two-Stream 3D Dilated
  Config: configs/msrf_two_stream_ucf101.py
  Metadata:
    Training Data: UCF101
    Starts From: *slowonly_8_frames
  Results: []
- Name: two_stream_small
  In Collection: Two-Stream 3D Dilated
  Config: configs/two_stream_small.py
  Metadata:
    Training Data: UCF101
  Results: []
- Name: c3d_ucf101
  In Collection: Two-Stream 3D Dilated
  Config: configs/swap/c3d_ucf101.py
  Metadata:
    Training Data: UCF101
  Results: []
- Name: two_stream_demo
  In Collection: Two-Stream 3D Dilated
  Config: configs/two_stream_demo.py
  Metadata:
    Training Data: Stick figures
  Results: []
