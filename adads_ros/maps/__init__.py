"""Operations on images and depth maps that know nothing of cameras."""
